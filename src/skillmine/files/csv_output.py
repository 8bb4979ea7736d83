"""Tables as CSV, in which no name runs as a formula."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

_NUMBER = "%.6g"
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
# Leading apostrophes count, so that a name which already has one reads back with it.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)['\s]*[=+\-@]|'*[\t\r]")


def write_csv(table: pd.DataFrame, path: Path, *, append: bool = False) -> None:
    """Write a table, with its index only if that has a name."""
    safe = table.copy(deep=False)
    for position, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            safe.isetitem(position, table.iloc[:, position].map(as_text).array)
    named = table.index.name is not None
    safe.index = table.index.map(as_text) if named else table.index
    safe.columns = table.columns.map(as_text)
    floats = named and all(str(kind) in ("float32", "float64") for kind in set(table.dtypes))
    with path.open("a" if append else "w", encoding="utf-8", newline="") as file:
        (safe[:0] if floats else safe).to_csv(
            file, index=named, float_format=_NUMBER, header=not append, lineterminator="\n"
        )
        if floats:
            file.writelines(_lines(safe))


def _lines(table: pd.DataFrame) -> Iterator[str]:
    """Format a whole row of floats in one call, which takes a fifth of the time of `to_csv`.

    For 2 million cells that is 0.5 s against 2.4 s, and writing is most of what `score` does.
    """
    pattern = f",{_NUMBER}" * table.shape[1] + "\n"
    for name, row in zip(map(str, table.index.tolist()), table.to_numpy(), strict=True):
        label = '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name
        yield label + (pattern % tuple(row.tolist())).replace("nan", "")


def as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def as_typed(text: str) -> str:
    """Undo `as_text`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
