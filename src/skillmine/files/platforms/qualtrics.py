"""Qualtrics: names, wording and import ids in three header rows, over the options chosen."""

from collections.abc import Sequence

import numpy as np

from skillmine.core.arrays import Floats
from skillmine.core.errors import InputError
from skillmine.files import headings
from skillmine.files.cells import BLANK, raw_points
from skillmine.files.item_files import scored_by_key
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.table import Table

NAME = "Qualtrics"
TAKES_KEY = True
_DETAILS = (
    "startdate|enddate|status|ipaddress|progress|duration.*|finished|recordeddate|responseid"
    "|recipient.*|external.*reference|location.*|distributionchannel|userlanguage|v10|v[1-9]|sc\\d+"
)
_LEGACY = [f"V{number}" for number in range(1, 11)]
_PREVIEWS = ("1", "2", "17", "Survey Preview", "Survey Test", "Offline Survey Preview")


def matches(header: Sequence[str]) -> bool:
    # R calls unnamed columns V1, V2 and so on, and goes on to V11.
    legacy = list(header[:10]) == _LEGACY and len(header) > 10 and not header[10].startswith("V")
    return (
        legacy or len(common.columns_like(header, "Start ?Date|Response ?Id|Recorded ?Date")) == 3
    )


def read(table: Table, reading: Reading) -> Sittings:
    header = table.header
    details = [c for c, heading in enumerate(header) if headings.means(heading, _DETAILS)]
    columns = [c for c, heading in enumerate(header) if heading and c not in details]
    common.set_aside_details([header[column] for column in details], reading)

    def column(name: str, legacy: str) -> int | None:
        return headings.find(header, (name, legacy))

    start = column("startdate", "v8")
    dated = [
        any(map(str.isdigit, text)) and "ImportId" not in text for text in table.column(start)[:3]
    ]
    extra = dated.index(True) if True in dated else len(dated)
    wording = dict(zip(header, table.row(0), strict=True)) if extra else {}
    table = table.take(slice(extra, None))
    previews = np.isin(table.column(column("status", "v7")), _PREVIEWS)
    reading.put_aside("previews", (f"row {number}" for number in table.rows[previews]))
    table = table.take(~previews)
    items = [header[each] for each in columns]
    full_marks: list[float] = []
    chosen, keys = None, list[str]()
    if reading.key is not None:
        items, points, full_marks, chosen, keys = scored_by_key(
            table, columns, items, wording, reading
        )
    elif not _are_right_or_wrong(points := raw_points(table, columns, reading)):
        raise InputError(
            "Qualtrics writes the options that were chosen, not marks. Give --key FILE, with the "
            f"columns item and key, and a row for each question ({', '.join(items[:3])}...)."
        )
    names = table.joined(
        column("recipientfirstname", "v3"), headings.find(header, "recipientlastname")
    )
    known = (
        column("recipientemail", "v5"),
        column("external.*reference", "v4"),
        column("responseid", "v1"),
    )
    return Sittings(
        table=table,
        ids=common.first_filled(*(list(table.column(each)) for each in known)),
        names=["" if name.startswith("Anonymous") else name for name in names],
        items=items,
        points=points,
        out_of=np.zeros_like(points),
        full_marks=full_marks,
        wording=[wording.get(item, "") for item in items],
        chosen=chosen,
        keys=keys,
        time_columns=[start],
    )


def _are_right_or_wrong(points: Floats) -> bool:
    """Qualtrics numbers options from 1, so zeros mean that they were recoded to marks."""
    return set(np.unique(points[points > BLANK])) == {0, 1}
