"""Tables as people read them, for the page and the workbook."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skillmine.core.arrays import Floats
from skillmine.core.findings import Findings
from skillmine.report.sample import Sample

PERCENTAGES = ("success_rate", "certainty", "probability", "score")


class Column(NamedTuple):
    heading: str
    numeric: bool


class TextTable(NamedTuple):
    columns: list[Column]
    rows: list[tuple[str, ...]]
    left_out: int


def relabelled(
    table: pd.DataFrame, labels: Collection[str], change: Callable[[str], str]
) -> pd.DataFrame:
    """Change the names on each axis, and in each column, that goes by one of these labels."""

    def in_cell(cell: Any) -> Any:
        return change(cell) if isinstance(cell, str) and cell else cell

    table = table.copy(deep=False)
    for at, (label, dtype) in enumerate(table.dtypes.items()):
        if label in labels and dtype.kind == "O":
            table.isetitem(at, table.iloc[:, at].map(in_cell).array)
    if table.index.name in labels:
        table.index = table.index.map(in_cell)
    if table.columns.name in labels:
        table.columns = table.columns.map(in_cell)
    return table


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """Make the index a column if it has a name, as the CSV files do."""
    return table if table.index.name is None else table.reset_index(allow_duplicates=True)


def readable(table: pd.DataFrame, most: int = 200) -> TextTable:
    shown = flat(table.iloc[:most])
    columns = [Column(str(name).replace("_", " "), _is_number(v)) for name, v in shown.items()]
    cells = [_cells(str(name), values) for name, values in shown.items()]
    return TextTable(columns, list(zip(*cells, strict=True)), len(table) - len(shown))


def question_table(findings: Findings, sample: Sample | None, most: int) -> TextTable | None:
    """List the items with their wording and skills; if not all fit, the flagged ones first."""
    if findings.items is None:
        return None
    items = findings.items
    if len(items) > most and "flag" in items:
        items = items.iloc[np.argsort(items["flag"].fillna("") == "", kind="stable")]
    shown = items.iloc[:most].dropna(axis=1, how="all")
    shown = shown.loc[:, (shown != "").any()].rename_axis("question")
    added = {}
    if wording := wording_of(sample):
        added["wording"] = [wording.get(item, "") for item in shown.index]
    if findings.q is not None and findings.q.shape[1] > 1:
        q, skills = findings.q.reindex(shown.index, fill_value=0), findings.q.columns.to_numpy()
        added["skills"] = [", ".join(skills[needs]) for needs in q.to_numpy(bool)]
    shown = pd.concat([pd.DataFrame(added, shown.index), shown], axis=1)
    return readable(shown, most)._replace(left_out=len(items) - len(shown))


def wording_of(sample: Sample | None) -> dict[str, str]:
    """Return the wording of the items whose names are not already their wording."""
    wording = sample.responses.wording if sample else {}
    return {item: text for item, text in wording.items() if text != item}


def percent(share: float) -> str:
    return "" if pd.isna(share) else f"{share:.0%}"


def plain(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if value is None or value is pd.NA:
        return ""
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        return f"{value:z,.{_decimals(np.array([value]))}f}"
    return str(value)


def _cells(name: str, values: pd.Series) -> list[str]:
    if name in ("certainty", "probability") and _is_number(values):
        values = values.clip(upper=0.99)  # no sample makes a finding certain
    if name in PERCENTAGES and _is_number(values):
        return [percent(value) for value in values]
    if values.dtype.kind != "f":
        return [plain(value) for value in values]
    decimals = _decimals(values.dropna().to_numpy(float))
    return ["" if pd.isna(value) else f"{value:z,.{decimals}f}" for value in values]


def _decimals(values: Floats) -> int:
    """Return a number of decimals that suits all these values, so that a column lines up."""
    if (values == values.round()).all():
        return 0
    typical = np.median(np.abs(values))
    return 1 if typical >= 10 else 3 if typical >= 0.01 else 4


def _is_number(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf"
