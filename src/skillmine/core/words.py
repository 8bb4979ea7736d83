"""Pieces of plain sentences."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def counted(number: int, noun: str) -> str:
    """Return '1 skill' or '1,200 skills'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def joined(words: list[str], last: str = "and") -> str:
    """Return 'a, b and c'."""
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def listed(names: Iterable[object], most: int = 6) -> str:
    """Return 'a, b and c', or the first `most` names and how many more there are."""
    words = [str(name) for name in names]
    return joined([*words[:most], f"{len(words) - most:,} more"] if len(words) > most else words)


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def printable(text: str) -> str:
    """Spell out the control characters in users' text, which a terminal would act on."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
