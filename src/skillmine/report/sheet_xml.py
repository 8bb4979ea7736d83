"""The cells of a worksheet as XML.

XlsxWriter lays out the workbook. Its own `write_row`, in `constant_memory` mode, took 6.5 CPU
seconds over a million cells where this takes 1.2, which would add a tenth to a large `discover`.
Here a cell can only be a number, a truth value or text, so no name can become a formula.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from xlsxwriter.utility import xl_col_to_name

_LONGEST_TEXT = 32_767  # Excel's limit
_CELLS_AT_ONCE = 100_000
# What XML cannot hold, and text that looks like the spelling that stands in for it.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def filled_sheet(blank_sheet: str, table: pd.DataFrame) -> Iterator[str]:
    """Yield, in pieces, a worksheet's XML with the table in place of its blank cells.

    The first of those has the style of the headings, and each of the others that of a column.
    """
    rows, columns = table.shape
    before, blanks, after = re.split("</?sheetData>", blank_sheet)
    heading, *styles = re.findall(r'<c r="\w+"( s="\d+")?', blanks)
    last = f"{xl_col_to_name(max(columns - 1, 0))}{rows + 1}"
    yield re.sub(r"<dimension [^>]*>", f'<dimension ref="A1:{last}"/>', before) + "<sheetData>"
    headings = (_content(str(name)) for name in table.columns)
    yield _row_pattern([heading] * columns).format(1, *headings)
    pattern, step = _row_pattern(styles), _CELLS_AT_ONCE // (columns + 1) + 1
    for start in range(0, rows, step):
        contents = [_contents(v) for _, v in table.iloc[start : start + step].items()]
        yield "".join(map(pattern.format, range(start + 2, rows + 2), *contents)) if columns else ""
    yield "</sheetData>" + after


def _row_pattern(styles: Sequence[str]) -> str:
    cells = (
        f'<c r="{xl_col_to_name(at)}{{0}}"{style}{{{at + 1}}}</c>'
        for at, style in enumerate(styles)
    )
    return f'<row r="{{0}}">{"".join(cells)}</row>'


def _contents(values: pd.Series) -> list[str]:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "f":
        # As many digits as in the CSV files.
        return [f"><v>{v:.6g}</v>" if v - v == 0 else ">" for v in values.tolist()]
    return [_content(value) for value in values.tolist()]


def _content(value: Any) -> str:
    """Return what follows a cell's attributes."""
    if isinstance(value, bool | np.bool_):
        return f' t="b"><v>{int(value)}</v>'
    if isinstance(value, int | float | np.number):
        return f"><v>{value}</v>" if value - value == 0 else ">"
    if pd.isna(value) is True or value == "":
        return ">"
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value)[:_LONGEST_TEXT])
    return f' t="inlineStr"><is><t xml:space="preserve">{escape(text, quote=False)}</t></is>'
