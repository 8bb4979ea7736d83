"""Brightspace's attempt details: a row for each option, each repeating the question's score."""

from collections.abc import Sequence

import numpy as np

from skillmine.files.cells import UNSEEN, number, read_points
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.roles import Evidence, Role
from skillmine.files.table import Table

_NEEDED = ("Username", "Attempt #", "Q #", "Q Text", "Score", "Out Of")


def layout(header: Sequence[str]) -> str | None:
    return "Brightspace attempt details" if set(_NEEDED) <= set(header) else None


def read(table: Table, reading: Reading) -> Sittings:
    user, attempt, slot, text, score, full = map(table.header.index, _NEEDED)
    roles = (Role.STUDENT, Role.ORDER, Role.ITEM, Role.MARK, Role.FULL_MARKS)
    for role, column in zip(roles, (user, attempt, text, score, full), strict=True):
        reading.columns.give(role, [column], Evidence.EXPORT)
    reading.columns.take_names()
    worth = table.mapped(number, full, float) > 0
    reading.put_aside(common.NO_POINTS, table.column(text)[~worth])
    table = table.take(worth)
    sitting, _ = table.distinct(user, attempt, joiner="\n")
    # Numbers change where questions are shuffled, so go by the text unless it is repeated.
    item, items = table.distinct(text)
    if "" in items or len(table.distinct(user, attempt, text)[1]) < len(
        table.distinct(user, attempt, slot, text)[1]
    ):
        item, items = table.distinct(slot, text, joiner=": ")
    rows = table.take(np.unique(sitting, return_index=True)[1])
    points, out_of = np.full((2, len(rows), len(items)), UNSEEN)
    marks = read_points(table, [score], reading)[:, 0]
    given = np.isfinite(marks)
    points[sitting[given], item[given]] = marks[given]
    out_of[sitting, item] = table.mapped(number, full, float)
    return Sittings(
        table=rows,
        items=items,
        wording=items,
        points=points,
        out_of=out_of,
    )
