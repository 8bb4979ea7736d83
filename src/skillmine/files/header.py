"""Finding the header among the rows at the top of a sheet."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from skillmine.core.errors import InputError
from skillmine.core.words import listed, quoted
from skillmine.files import headings
from skillmine.files.cells import UNREADABLE, is_blank, mark
from skillmine.files.formats.opening import opened
from skillmine.files.formats.text import too_long
from skillmine.files.options import Source
from skillmine.files.reading import Reading
from skillmine.files.table import Sheet, Table

Recogniser = Callable[[Sequence[str]], bool]
_TOP_ROWS, _NARROW = 40, 500


def read_table(source: Source, reading: Reading, likely_sheet: str, known: Recogniser) -> Table:
    """Read a whole table that goes with the answers, such as a Q-matrix or a key."""
    with opened(source, reading, likely_sheet) as sheet:
        return with_header(sheet, reading, known).whole()


def with_header(sheet: Sheet, reading: Reading, known: Recogniser) -> Sheet:
    """Take the header from the first `known` row, or else from the first full one."""
    table = sheet.first
    if not table.header and not table.codes.any():
        raise InputError("This is empty. Check that the table was saved or downloaded whole.")
    if sheet.headed:
        return sheet
    full = _first_full_row(table)
    candidates = range(min(len(table), _TOP_ROWS)) if table.width <= _NARROW else [full]
    at = next((row for row in candidates if known(table.row(row))), None)
    if at is None and (margins := _margins_above(table, full)):
        last = full + margins
        table = table.take(np.r_[:full, last, full:last, last + 1 : len(table)])
    headed = at is not None or not _holds_data(table, full)
    at = full if at is None else at
    above = [" ".join(filter(None, table.row(row))) for row in range(at)]
    if not headed:
        at = max((row + 1 for row in range(at) if above[row]), default=0)
    reading.put_aside("rows above the table", map(quoted, filter(None, above)))
    if not headed:
        return replace(sheet, first=table.take(slice(at, None)))
    header, body = table.row(at), table.take(slice(at + 1, None))
    if table.widths is not None:
        header = header[: table.widths[at]]
        rows_named = len(body) > 1 and (table.widths[at + 1 :] == len(header) + 1).all()
        if rows_named and body.codes[:, len(header)].any() and _names_rows(body):
            header = ["", *header]  # R's write.table gives its row names no heading
    return replace(sheet, first=body.under(header))


def require_even_rows(table: Table, reading: Reading) -> None:
    """Refuse cells beyond the header, and point out short rows: both shift marks sideways."""
    if table.widths is None or not len(table):
        return
    named = np.flatnonzero(np.array(table.header, dtype=bool))
    usual = int(np.bincount(table.widths).argmax())
    end = int(named[-1]) + 1 if len(named) else usual
    if (beyond := table.codes[:, end:].any(axis=1) & (table.widths > max(end, usual))).any():
        raise too_long(table.rows[beyond][0])
    if (short := (table.widths < end) & (table.widths > 1) & table.codes.any(axis=1)).any():
        reading.warn(
            f"Some rows have fewer cells than the table has columns: {listed(table.rows[short])}. "
            "Their last cells were taken as blank. Check that none was lost from the middle."
        )


def _first_full_row(table: Table) -> int:
    """Skip titles and notes: rows of text that fill few of the columns."""
    filled = (table.codes[:_TOP_ROWS] != 0).sum(axis=1)
    usual = np.median(filled[filled > 0]) if filled.any() else 0
    for row, count in enumerate(filled):
        cells = table.row(row)
        note = cells[0].startswith("#") and len(cells[0]) > 1 and count < usual
        if count and not note and (count > 0.6 * usual or all(map(_is_mark, cells))):
            return row
    return 0


def _margins_above(table: Table, full: int) -> int:
    """Count the rows of full marks, keys or topics that stand above a header of students."""
    margin = (headings.FULL_MARKS, headings.POINTS, headings.KEY, *headings.SKILL)
    for count, row in enumerate(range(full, min(full + 5, len(table)))):
        label = next(filter(None, table.row(row)), "")
        if label and not headings.means(label, margin):
            student = (*headings.STUDENT_ID, headings.FULL_NAME, headings.FIRST_NAME)
            return count * headings.means(label, (*student, headings.LAST_NAME))
    return 0


def _holds_data(table: Table, row: int) -> bool:
    """Tell a first student from a header, whose names may be numbers."""
    first, *others = table.row(row)
    if first and headings.means(first, (*headings.STUDENT_ID, headings.FULL_NAME, *headings.ITEM)):
        return False
    cells = [cell for cell in [first] * _is_mark(first) + others if not is_blank(cell)]
    below = set(table.texts[np.unique(table.codes[row + 1 : row + 200])])
    if not all(map(_is_mark, cells)):
        if table.width == 3 and _is_mark(others[1]) and others[1] in below:
            return True  # a student, an item and a mark
        return all(len(cell) == 1 and cell in below for cell in cells) and len(set(cells)) < len(
            cells
        )
    if all(mark(cell)[0] in (0, 1) for cell in cells):
        return bool(cells) or not first or table.width > 1
    usual = sum(cell in below for cell in cells) >= len(cells) / 2
    return usual and (len(set(cells)) < len(cells) or cells != sorted(cells, key=mark))


def _names_rows(table: Table) -> bool:
    return len(np.unique(table.codes[:, 0])) == len(table)


def _is_mark(text: str) -> bool:
    return mark(text)[0] != UNREADABLE
