"""Telling the user how their answers were read."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from skillmine.core.responses import Responses
from skillmine.core.words import counted, listed, quoted
from skillmine.files.names import spelling
from skillmine.files.reading import DETAILS, Reading

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def with_account(
    responses: Responses, label: str, reading: Reading, students: int = 0, answers: int = 0
) -> Responses:
    """Attach the one-line account. The counts are those of `responses` unless given."""
    students, answers = students or len(responses.students), answers or len(responses.share)
    counts = [
        counted(students, "student"),
        counted(len(responses.items), "item"),
        counted(answers, "answer"),
    ]
    clauses = list(reading.choices)
    if reading.blank == "wrong":
        clauses.append("blanks are wrong")
    elif answers < students * len(responses.items) and reading.attempt != "all":
        clauses.append("blanks are unseen")
    if reading.missing:
        clauses.append(f"no answer is coded {listed(reading.missing)}")
    if reading.copies:
        clauses.append(f"{counted(reading.copies, 'repeat')} under another tag left out")
    line = (
        f"{label} ({reading.layout}): {'; '.join([', '.join(counts), *clauses])}{aside(reading)}."
    )
    return replace(
        responses,
        repeats_set_aside=reading.repeats,
        sources=tuple(reading.sources),
        reading=_CONTROL.sub(" ", line),
        warnings=tuple(reading.warnings),
    )


def aside(reading: Reading) -> str:
    """Return '; set aside: a, b and c', or nothing."""
    names = [
        name
        for why, each in reading.set_aside.items()
        if why != DETAILS
        for name in (each if len(each) < 3 or "column" in why else [f"{len(each):,} {why}"])
    ]
    return f"; set aside: {listed(names, 5)}" if names else ""


def note_order(reading: Reading, *, reordered: bool) -> None:
    """Say which attempts count and what put them in order, where that made a difference."""
    if reordered:
        reading.choose(f"the {reading.attempt or 'first'} attempt counts")
    if reading.ordered_by and (reordered or reading.attempt == "all") and reading.attempt != "best":
        column = quoted(reading.ordered_by)
        reading.choose(f"in order of {column}")
        if reading.may_be_duration:
            reading.warn(
                f"Answers were put in order of {column}. If that is how long each took, give "
                f"--ignore {column} to keep the order of the rows."
            )


def warn_of_absent(students: Sequence[str], reading: Reading) -> None:
    _warn(reading, students, "student", "with no answers, kept all the same")


def warn_of_students(responses: Responses, reading: Reading) -> None:
    warn_of_absent(list(responses.students[responses.answers_per_student() == 0]), reading)
    _warn_of_spelling(responses.students, "students", reading)


def warn_of_items(responses: Responses, reading: Reading) -> None:
    items, seen, rate = responses.items, responses.answers_per_item(), responses.success_rate()
    _warn(reading, list(items[seen == 0]), "item", "that nobody answered")
    for share, word in ((1, "right"), (0, "wrong")):
        fact = f"that everyone got {word}, and so cannot show a skill"
        _warn(reading, list(items[rate == share]), "item", fact)
    if np.nanmin(rate) == 1 and seen.min() < len(responses.students):
        reading.warn("No answer is wrong. If a blank stands for a wrong one, give --blank wrong.")
    _warn_of_spelling(items, "items", reading)


def _warn(reading: Reading, names: Sequence[str], noun: str, fact: str) -> None:
    if names:
        reading.warn(f"{counted(len(names), noun)} {fact}: {listed(names)}.")


def _warn_of_spelling(names: pd.Index, noun: str, reading: Reading) -> None:
    alike = names[pd.Index([spelling(name) for name in names.tolist()]).duplicated(keep=False)]
    if len(alike):
        pairs = listed(map(quoted, sorted(alike, key=spelling)), 4)
        reading.warn(f"Names that are spelt almost alike were kept as different {noun}: {pairs}.")
