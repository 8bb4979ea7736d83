"""One reading of one input: the user's choices, and a record of what was done."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from numbers import Real
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from skillmine.core.errors import InputError
from skillmine.core.words import listed
from skillmine.files.options import OPTIONS, Source

DETAILS = "the export's other columns"  # expected, so the one-line account leaves them out


@dataclass(kw_only=True)
class Reading:
    attempt: str | None = None  # None is "first", but not asked for
    blank: str = "unseen"
    missing: tuple[str, ...] = ()
    pass_mark: float | None = None
    full_marks: float | Mapping[str, float] | None = None
    key: Source = None
    key_version: str | None = None
    items: Source = None
    items_in_rows: bool = False
    student_column: str | None = None
    item_column: str | None = None
    mark_column: str | None = None
    ignore: tuple[str, ...] = ()
    dates: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    group: str | None = None
    weights: str | None = None

    format: str = ""
    layout: str = ""
    sources: list[Path] = field(default_factory=list)
    ordered_by: str = ""  # the column of times
    seconds_per_turn: float = 0  # 0 where that column holds no dates
    may_be_duration: bool = False  # that column may hold how long each answer took
    repeats: int = 0  # answers in attempts that did not count
    copies: int = 0  # rows that repeated an answer under another tag
    time_fault: str = ""  # why the times are of no use, which matters only if order does
    # Dictionaries, since each block of a large file would say the same again.
    choices: dict[str, None] = field(default_factory=dict)  # clauses of the one-line account
    set_aside: dict[str, dict[str, None]] = field(default_factory=dict)  # why -> names
    warnings: dict[str, None] = field(default_factory=dict)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Check a user's options."""
        for name in options.keys() - OPTIONS.keys():
            raise TypeError(f"unexpected keyword argument '{name}'")
        given = {name: value for name, value in options.items() if value is not None}
        for name, choices in ((name, OPTIONS[name].choices) for name in given):
            if choices and given[name] not in choices:
                raise InputError(f"'{name}' cannot be {given[name]!r}. It takes {listed(choices)}.")
        if not _is_within(given.get("pass_mark", 1), 1):
            raise InputError(
                "The pass mark is a share of an item's full marks, above 0 and at most 1, not "
                f"{given['pass_mark']!r}. For half marks or better, give 0.5."
            )
        full = given.get("full_marks", 1)
        if hasattr(full, "items"):
            full = given["full_marks"] = {str(item): marks for item, marks in full.items()}
        for marks in full.values() if isinstance(full, dict) else [full]:
            if not _is_within(marks, inf):
                raise InputError(f"Full marks must be a number above 0, not {marks!r}.")
        for name in given.keys() & {"missing", "ignore"}:
            given[name] = _texts(given[name])
        return cls(**given)

    @property
    def not_items(self) -> list[str]:
        """The columns that the user has ignored, or given another role."""
        return [*self.ignore, *filter(None, (self.group, self.weights))]

    def choose(self, clause: str) -> None:
        self.choices[clause] = None

    def put_aside(self, why: str, names: Iterable[object]) -> None:
        for name in names:
            self.set_aside.setdefault(why, {})[str(name)] = None

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None


def label_of(source: Source, otherwise: str) -> str:
    """Return what messages call an input. An upload has another name than its path's."""
    if not isinstance(source, str | PathLike):
        return otherwise
    return getattr(source, "name", None) or Path(fspath(source)).name


@contextmanager
def naming(label: str) -> Iterator[None]:
    """Say which input an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def _is_within(value: Any, most: float) -> bool:
    return isinstance(value, Real) and 0 < float(value) <= most and float(value) < inf


def _texts(values: Any) -> tuple[str, ...]:
    if isinstance(values, str):
        values = values.split(",")
    texts = (str(value).strip() for value in (values if isinstance(values, Iterable) else [values]))
    return tuple(text for text in texts if text)
