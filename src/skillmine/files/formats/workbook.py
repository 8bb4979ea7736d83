"""xlsx, xls and ods."""

import io
import re
import zipfile
from dataclasses import replace
from typing import IO

import numpy as np

from skillmine.core.arrays import Ints
from skillmine.core.errors import InputError
from skillmine.core.notes import phrase
from skillmine.files import limits
from skillmine.files.formats.choosing import chosen, likeliest
from skillmine.files.reading import Reading
from skillmine.files.table import Sheet, Table

_FILLED_CELL = re.compile(rb'(?s)<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>.*?</(?:\w+:)?c>')
_ODS_PART = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)( [^>]*)?>")
_ODS_REPEAT = re.compile(rb'-repeated="(\d+)"')
_ODS_GAP = re.compile(
    rb'rows-repeated="\d{4,}"(?=[^>]*>(?:\s*<table:table-cell[^>]*/>)*\s*</table:table-row>)'
)
_FAR, _MOST_STRAYS = 200, 100  # empty rows or columns before a stray cell; how many may be strays
_CURE = "Delete stray cells far from the table, or save it as CSV."


def read_workbook(stream: IO[bytes], reading: Reading, likely_sheet: str) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    content = whole_content(stream)
    try:
        book = CalamineWorkbook.from_filelike(
            io.BytesIO(_loadable(content, reading) if content[:2] == b"PK" else content)
        )
        reading.sheets = book.sheet_names
        if (wish := reading.option("sheet")) is None:
            shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
            sheets = {name: book.get_sheet_by_name(name) for name in shown}
            cells = {name: sheet.height * sheet.width for name, sheet in sheets.items()}
            sheet = sheets[likeliest(cells, likely_sheet, reading, "sheet")]
        else:
            sheet = book.get_sheet_by_name(chosen(book.sheet_names, wish, "sheet"))
        lines = sheet.to_python()
    except CalamineError as error:
        template = (
            "The workbook cannot be opened ({cause}). Remove any password, and save it again."
        )
        raise InputError(template, cause=str(error)) from None
    reading.format = phrase("workbook, sheet {name!r}", name=sheet.name)
    top = sheet.start[0] if sheet.start else 0
    # As text at once: TRUE and 1 are equal as values.
    lines = [[str(cell) if type(cell) is bool else cell for cell in line] for line in lines]
    table = replace(Table.of_rows(lines, np.arange(len(lines)) + top + 1), widths=None)
    return Sheet(table.take(slice(np.flatnonzero(table.codes.any(axis=1)).max(initial=-1) + 1)))


def whole_content(stream: IO[bytes]) -> bytes:
    size = stream.seek(0, io.SEEK_END)
    limits.require_within(size, limits.MOST_PACKED_BYTES, "bytes", "Save it as CSV or Parquet.")
    stream.seek(0)
    return stream.read()


def _loadable(content: bytes, reading: Reading) -> bytes:
    """Take out stray cells and measure the rest: the reader fills the rectangle that cells span."""
    changed, cells = dict[str, bytes](), 0
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.require_sane_unpacking(len(content), unpacked, limits.MOST_PACKED_BYTES)
        for name in filter(
            re.compile(r"content\.xml|xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()
        ):
            xml = archive.read(name)
            kept, size = _ods_table(xml) if name == "content.xml" else _xlsx_table(xml, reading)
            changed |= {name: kept} if len(kept) < len(xml) else {}
            limits.require_within(
                cells := cells + size, limits.MOST_SHEET_CELLS, "cells in the workbook", _CURE
            )
        if not changed:
            return content
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as trimmed:
            for name in archive.namelist():
                trimmed.writestr(name, changed.get(name) or archive.read(name))
    return copy.getvalue()


def _xlsx_table(xml: bytes, reading: Reading) -> tuple[bytes, int]:
    def place(cell: re.Match[bytes]) -> tuple[int, int]:
        return int(cell[2]), sum((a - 64) * 26**at for at, a in enumerate(cell[1][::-1]))

    places: Ints = np.fromiter(map(place, _FILLED_CELL.finditer(xml)), np.dtype((np.int64, 2)))
    ends = []
    for axis in np.sort(places, axis=0).T:
        last = axis[-min(_MOST_STRAYS, len(axis) // 2) - 1 :]
        ends.append([*last[:-1][np.diff(last) > _FAR], *last[-1:], 0][0])

    def unless_stray(cell: re.Match[bytes]) -> bytes:
        if stray := (np.array(place(cell)) > ends).any():
            reading.put_aside("stray cells", [f"cell {(cell[1] + cell[2]).decode()}"])
        return b"" if stray else cell[0]

    return _FILLED_CELL.sub(unless_stray, xml) if (places > np.array(ends)).any() else xml, int(
        ends[0] * ends[1]
    )


def _ods_table(xml: bytes) -> tuple[bytes, int]:
    xml = _ODS_GAP.sub(b'rows-repeated="1"', xml)
    total = row = column = rows = columns = 0
    for part in _ODS_PART.finditer(xml):
        attributes = part[2] or b""
        repeat = int(found[1]) if (found := _ODS_REPEAT.search(attributes)) else 1
        if part[1] == b"table":
            total, row, rows, columns = total + rows * columns, 0, 0, 0
        elif part[1] == b"table-row":
            row, column = row + repeat, 0
        else:
            column += repeat
            if b"value-type" in attributes:
                rows, columns = row, max(columns, column)
    return xml, total + rows * columns
