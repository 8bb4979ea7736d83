"""ZipGrade's full format: Stu, PriKey, Points and Mark for each question."""

from collections.abc import Sequence

import numpy as np

from skillmine.files import headings
from skillmine.files.cells import BLANK
from skillmine.files.layouts.sittings import Sittings, of_one_version
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.table import Table

NAME = "ZipGrade full format"


def matches(header: Sequence[str]) -> bool:
    return all(_numbered(header, word) for word in ("Stu", "PriKey", "Points"))


def read(table: Table, reading: Reading) -> Sittings:
    answers, scores, ticks = (_numbered(table.header, word) for word in ("Stu", "Points", "Mark"))
    common.set_aside_details(table.header[: min(answers.values())], reading)
    if (version := headings.find(table.header, "keyversion")) is not None:
        table = of_one_version(table, version, reading)
    items = [item for item in answers if item in scores]
    points = common.points_for_answers(
        table, [scores[i] for i in items], [answers[i] for i in items], reading
    )
    # Full marks are not given, but are what an answer marked C earns.
    right = np.column_stack([table.column(ticks.get(item)) == "C" for item in items])
    full_marks = np.where(right & np.isfinite(points), points, BLANK).max(axis=0, initial=BLANK)
    ids = [
        text if text.strip("0") else ""
        for text in common.column_called(table, "studentid|zipgradeid")
    ]
    return Sittings(
        table=table,
        ids=common.first_filled(ids, common.column_called(table, "customid|externalid")),
        names=common.names_in(table),
        items=items,
        points=points,
        chosen=table.codes[:, [answers[item] for item in items]],
        full_marks=[float(str(full)) for full in full_marks.astype(np.float32)],
    )


def _numbered(header: Sequence[str], word: str) -> dict[str, int]:
    return {f"Q{each[1]}": c for c, each in common.columns_like(header, rf"{word} ?(\d+)").items()}
