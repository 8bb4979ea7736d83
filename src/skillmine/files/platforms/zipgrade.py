"""ZipGrade's full format: Stu1, PriKey1, Points1 and Mark1, or '#1 Student Response' and so on."""

from collections.abc import Sequence

import numpy as np

from skillmine.files.cells import BLANK, number
from skillmine.files.item_files import scored
from skillmine.files.layouts.sittings import Sittings, of_one_version
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.roles import Role
from skillmine.files.table import Table

_ANSWER, _KEY = r"Stu ?(\d+)|#(\d+) Student Response", r"PriKey ?(\d+)|#(\d+) Primary Answer"
_POINTS, _MARK = r"Points ?(\d+)|#(\d+) Points Earned", r"Mark ?(\d+)|#(\d+) Grade Mark"


def layout(header: Sequence[str]) -> str | None:
    known = all(common.numbered(header, part) for part in (_ANSWER, _KEY))
    return "ZipGrade full format" if known else None


def read(table: Table, reading: Reading) -> Sittings:
    columns = reading.columns
    answers, keys, scores, ticks, possible = (
        common.numbered(table.header, part)
        for part in (_ANSWER, _KEY, _POINTS, _MARK, r"#(\d+) Points Possible")
    )
    columns.take(Role.STUDENT, "studentid|zipgradeid")
    columns.take(Role.STUDENT, "customid|externalid|externalref")
    columns.take_names()
    columns.take(Role.ORDER, "papertimestamp")
    columns.take(Role.TOTAL, "earnedpoints")
    if (version := columns.take(Role.VERSION, "keyversion")) is not None:
        table = of_one_version(table, version, reading)
    items = [item for item in answers if item in (scores or keys)]
    marks, chosen = ([part[item] for item in items] for part in (scores or answers, answers))
    if scores:
        points = common.points_for_answers(table, marks, chosen, reading)
    else:
        key = table.codes[:, [keys[item] for item in items]]
        points = scored(table.codes[:, chosen], table.texts, key, list(table.texts), reading)
    # Where full marks are not given, they are what an answer marked C earns.
    right = np.column_stack([table.column(ticks.get(item)) == "C" for item in items])
    earned = np.where(right & np.isfinite(points), points, BLANK).max(axis=0, initial=BLANK)
    stated = [table.distinct(possible[item])[1][0] if item in possible else "" for item in items]
    reading.register.describe(
        items, keys=["|".join(set(table.column(keys.get(i))) - {""}) for i in items]
    )
    return Sittings(
        table=table,
        items=items,
        points=points,
        full_marks=[number(a or str(b)) for a, b in zip(stated, earned.astype("f4"), strict=True)],
        chosen=table.codes[:, chosen],
        columns=list(zip(marks, chosen, strict=True)),
    )
