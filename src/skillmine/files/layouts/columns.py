"""Which columns of a wide sheet name the student, which are items, and which are neither."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skillmine.core.arrays import Floats
from skillmine.core.errors import InputError
from skillmine.core.words import listed, quoted
from skillmine.files import headings
from skillmine.files.cells import BLANK, UNREADABLE, is_word, number, raw_points
from skillmine.files.reading import Reading
from skillmine.files.table import Table

_ABOUT = (
    *headings.STUDENT_ID, headings.FULL_NAME, headings.FIRST_NAME, headings.LAST_NAME,
    headings.ABOUT_STUDENT, headings.ATTEMPT, headings.VERSION, headings.TIME[0],
)  # fmt: skip
_OFTEN_NOT_ITEMS = (headings.TOTAL, headings.FULL_MARKS, *headings.TIME[1:])
_ENOUGH_ROWS = 6  # to judge a column by its cells alone


@dataclass(frozen=True)
class Identity:
    """The columns that say who a row is about."""

    id: int | None
    names: tuple[int, ...]

    @property
    def columns(self) -> list[int]:
        return [column for column in (self.id, *self.names) if column is not None]


def identity_of(table: Table, reading: Reading) -> Identity:
    header = table.header
    if reading.student_column:
        return Identity(headings.named(header, reading.student_column), ())
    skipped = [headings.named(header, name) for name in reading.not_items]
    skipped += [column for column in range(len(header)) if _is_known_item(header[column], reading)]

    def column(role: str | tuple[str, ...]) -> int | None:
        while (found := headings.find(header, role, skipped)) is not None:
            skipped.append(found)
            texts = table.distinct(found)[1]
            # 'id' and 'last' are also names of items, which have few different cells.
            if any(texts) and (len(table) < 3 or not set(texts) <= {"", "0", "1", "NA"}):
                return found
        return None

    key = column(headings.STUDENT_ID)
    first, last = column(headings.FIRST_NAME), column(headings.LAST_NAME)
    names = (
        (first, last) if None not in (first, last) else (first, column(headings.FULL_NAME), last)
    )
    identity = Identity(key, tuple(name for name in names if name is not None))
    if identity.columns:
        return identity
    if header and headings.means(header[0], headings.ITEM[:2]) and not reading.items_in_rows:
        raise InputError(
            f"The first column is '{header[0]}', so the rows look like items, not students. Give "
            "--items-in-rows if each column is a student. If each row is one answer, name the "
            "columns student, item and correct. If this is a Q-matrix, give the answers first."
        )
    for candidate in range(min(table.width, 3)):
        heading = header[candidate] if header else ""
        aside = candidate in skipped or headings.means(heading, _ABOUT + _OFTEN_NOT_ITEMS)
        if not aside and table.codes[:, candidate].any():
            return Identity(candidate if _names_rows(table, candidate, reading) else None, ())
    return identity


def other_columns(table: Table, identity: Identity, reading: Reading) -> list[int]:
    """Return the columns that could be items, going by their headings."""
    ignored = [headings.named(table.header, name) for name in reading.ignore]
    reading.put_aside("ignored columns", map(table.name_of, ignored))
    ignored = [headings.named(table.header, name) for name in reading.not_items]
    filled = table.codes.any(axis=0)
    headed = (
        np.array(table.header, dtype=bool) if any(table.header[1:]) else np.ones(table.width, bool)
    )
    if not table.header and table.widths is not None and not table.codes[:, -1].any():
        headed[-1] = False  # a separator at the end of each line
    kept, skipped = [], {*ignored, *identity.columns}
    for column in np.flatnonzero(filled | headed).tolist():
        heading = table.header[column] if table.header else ""
        if column in skipped:
            continue
        if _is_known_item(heading, reading):
            kept.append(column)
        elif heading and headings.means(heading, _ABOUT) and not _stands_among_items(table, column):
            reading.put_aside("columns about the student", [heading])
        elif table.header and column == 0 and _names_rows(table, 0, reading):
            reading.put_aside("columns about the student", [table.name_of(0)])
        else:
            kept.append(column)
    return kept


def item_columns(table: Table, columns: list[int], reading: Reading) -> list[int]:
    """Return those of `columns` that hold an item's marks."""
    points = raw_points(table, columns, reading)
    numbers = np.isfinite(points)
    unread, read = (points == UNREADABLE).sum(axis=0), numbers.sum(axis=0)
    marks = np.where(numbers, points, 0).astype(float)
    top = marks.max(axis=0, initial=0)
    binary = ((marks == 0) | (marks == 1)).all(axis=0)
    names = [table.name_of(column) for column in columns]
    known = np.array([_is_known_item(name, reading) for name in names], dtype=bool)
    text = unread > read
    if text.sum() > max(1, (~text).sum()):
        row = int(np.argmax(points[:, np.flatnonzero(text)[-1]] == UNREADABLE))
        few = all(len(table.distinct(columns[at])[1]) <= 12 for at in np.flatnonzero(text)[-2:])
        if few or not (~text).any():
            raise InputError(
                f"{table.place(row, columns[np.flatnonzero(text)[-1]])}, and most columns hold "
                "text like it, not marks. If these are the options that students chose, give "
                "--key FILE, or add a row labelled 'key'."
            )
    named = np.array([headings.means(name, _OFTEN_NOT_ITEMS) for name in names], dtype=bool)
    is_total = np.array(["total" in headings.plain(name) for name in names], dtype=bool)
    summary = named & ~known & (text | ~binary | is_total | (read == 0))
    kept = known | ~(text | summary)
    summary[_unnamed_totals(marks, np.flatnonzero(kept & ~known))] = True
    kept &= ~summary
    odd = text & ~summary & ~known
    if len(table) >= _ENOUGH_ROWS and kept.any():
        # Beside the items stand ages, seat numbers and yes-or-no notes under any heading.
        worded = table.mapped(is_word, columns, bool).sum(axis=0) > read / 2
        least = np.where(numbers, points, np.inf).min(axis=0)
        unlike = (read > 0) & (least > np.median(top[kept]) + 1) & (least > 1)
        unlike |= worded & (worded[kept].mean() < 0.25)
        if len(usual := np.flatnonzero(kept & ~unlike)):
            unlike[usual[0] : usual[-1]] = False
            stems = {_stem(names[each]) for each in usual}
            odd |= kept & unlike & ~known & ~np.array([_stem(name) in stems for name in names])
    reading.put_aside("totals and dates", (names[at] for at in np.flatnonzero(summary)))
    if strange := [names[at] for at in np.flatnonzero(odd)]:
        reading.put_aside("columns that do not hold marks", strange)
        reading.warn(f"Left out for not holding marks: {listed(map(quoted, strange))}.")
    items = [columns[at] for at in np.flatnonzero(kept & ~odd)]
    if any(table.header[1:]) and (bare := [c for c in items if not table.header[c]]):
        row = int(np.argmax(table.codes[:, bare[0]] != 0))
        raise InputError(
            f"{table.place(row, bare[0])}, which has no heading. Name the column or delete it. "
            'In a CSV file, put quotation marks around a decimal comma, as in "0,5".'
        )
    return items


def _unnamed_totals(marks: Floats, columns: np.ndarray) -> list[int]:
    """Find columns at either end that only rescale the sum of the rest."""
    if len(marks) < _ENOUGH_ROWS:
        return []
    for first, last in ((0, 3), (0, 2), (1, 1), (0, 1), (1, 0)):
        rest = columns[first : len(columns) - last]
        ends = [*columns[:first], *columns[len(columns) - last :]]
        total = marks[:, rest].sum(axis=1)
        if len(rest) < 2 or len(np.unique(total)) < 3:
            continue
        ratios = marks[:, ends].sum(axis=0) / max(total.sum(), 1e-9)
        errors = np.abs(marks[:, ends] - total[:, None] * ratios).max(axis=0)
        if ((ratios > 0) & (errors <= 0.1 * ratios)).all():
            return ends
    return []


def _names_rows(table: Table, column: int, reading: Reading) -> bool:
    """Say whether a column with no telling heading holds ids."""
    heading = table.header[column] if table.header else None
    texts = [text for text in table.distinct(column)[1] if text]
    filled = int((table.codes[:, column] != 0).sum())
    if not filled or (heading == "" and any(table.header) and len(texts) > filled / 2):
        return bool(filled)
    if len(texts) < 0.7 * filled or (reading.key is not None and len(table) < 12):
        return False
    points = raw_points(table, [column], reading)
    if (points == UNREADABLE).sum() > (points != BLANK).sum() / 2:
        return True
    values = np.array([number(text) for text in texts])
    if not (values % 1 == 0).all() or len(texts) < 0.9 * filled:
        return False
    if heading and headings.means(heading, headings.ROW_NUMBER):
        return len(texts) > 2
    alike = heading and any(_stem(heading) == _stem(h) for h in table.header[column + 1 :][:1])
    return not alike and (
        len(texts) >= 2 * _ENOUGH_ROWS or values.min() > 100 or _counts_up(values)
    )


def _counts_up(values: Floats) -> bool:
    return len(values) >= 4 and bool((np.diff(values) == 1).all())


def _stands_among_items(table: Table, column: int) -> bool:
    """Catch an item that is called 'Set' or 'Class' but stands among the items."""
    if not 0 < column < table.width - 1:
        return False
    around = set(table.texts[np.unique(table.codes[:, column - 1 : column + 2])])
    before, after = (
        headings.means(table.header[column + step], _ABOUT + _OFTEN_NOT_ITEMS) for step in (-1, 1)
    )
    return around <= {"", "0", "1"} and not before and not after


def _is_known_item(heading: str, reading: Reading) -> bool:
    return isinstance(reading.full_marks, Mapping) and heading in reading.full_marks


def _stem(name: str) -> str:
    return re.sub(r"\d.*", "#", name)
