"""Gradescope's scores for one assignment: '1.1: Title (2.0 pts)'."""

from collections.abc import Sequence

import numpy as np

from skillmine.files import headings
from skillmine.files.cells import BLANK, UNSEEN, read_points
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.roles import Role
from skillmine.files.table import Table

_QUESTION = r"(\d[\d.]*)(?:: ?(.*?))? ?[(\uff08](-?[\d.,]+) pts?[)\uff09]"


def layout(header: Sequence[str]) -> str | None:
    own = common.columns_like(header, "SID|Submission ID|Max Points")
    return "Gradescope scores" if own and common.columns_like(header, _QUESTION) else None


def read(table: Table, reading: Reading) -> Sittings:
    columns, found = reading.columns, common.columns_like(table.header, _QUESTION)
    columns.take(Role.STUDENT, "sid")
    columns.take(Role.STUDENT, headings.STUDENT_ID[2])
    columns.take_names()
    columns.take(Role.ORDER, "submissiontime")
    columns.take(Role.TOTAL, "totalscore")
    worth = common.worth_points(table, {c: each[3] for c, each in found.items()}, reading)
    points = read_points(table, list(worth), reading)
    return Sittings(
        table=table,
        items=[found[column][1] for column in worth],
        wording=[found[column][2] or "" for column in worth],
        # A skipped question is marked 0, so an empty cell is missing or not yet marked.
        points=np.where(points == BLANK, UNSEEN, points),
        full_marks=list(worth.values()),
        columns=[(column,) for column in worth],
    )
