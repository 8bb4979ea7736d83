"""Canvas's Student Analysis.

Classic Quizzes give an answer, then points headed by the full marks. New Quizzes give ItemID,
ItemType, the answer under the question's text, EarnedPoints and Status, and no full marks.
"""

import re
from collections.abc import Sequence

import numpy as np

from skillmine.core.errors import InputError
from skillmine.files import headings
from skillmine.files.cells import UNSEEN, number
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.roles import Evidence, Role
from skillmine.files.table import Table


def layout(header: Sequence[str]) -> str | None:
    if _earned(header):
        return "Canvas New Quizzes student analysis"
    classic = any(number(_full_marks(header[column + 1])) > 0 for column in _questions(header))
    return "Canvas student analysis" if classic else None


def read(table: Table, reading: Reading) -> Sittings:
    header, columns = table.header, reading.columns
    if earned := _earned(header):
        return _new_quiz(table, earned, reading)
    questions = _questions(header)
    lead = min(questions)
    full = {column: _full_marks(header[column + 1]) for column in questions}
    before_points = [c for c, heading in enumerate(header[1:]) if number(heading) >= 0]
    for column in sorted({*range(lead, max(questions) + 1, 2), *before_points}):
        if column not in questions or (full[column] and np.isnan(number(full[column]))):
            raise InputError(
                "The headings {pair!r} should be a question, as in '101: text', and its points. "
                "Give the file as downloaded.",
                pair=header[column : column + 2],
            )
    worth = common.worth_points(table, full, reading)
    # Headings are translated, so go by position: name and id come first, unless anonymous.
    if columns.take(Role.STUDENT, "id", among=range(lead)) is None and lead >= 6:
        columns.give(Role.STUDENT, [1], Evidence.EXPORT)
    if columns.of(Role.STUDENT) and lead > 1:
        columns.give(Role.NAME, [0], Evidence.EXPORT)
    counts = lead and all(text.isdecimal() and len(text) < 4 for text in table.column(lead - 1))
    if columns.take(Role.ORDER, headings.ATTEMPT, among=range(lead)) is None and counts:
        columns.give(Role.ORDER, [lead - 1], Evidence.EXPORT)
    columns.give(Role.TOTAL, range(max(questions) + 4, table.width)[:1], Evidence.EXPORT)
    return Sittings(
        table=table,
        items=[questions[column][1] for column in worth],
        wording=[questions[column][2] or "" for column in worth],
        points=common.points_for_answers(table, [c + 1 for c in worth], list(worth), reading),
        full_marks=list(worth.values()),
        chosen=table.codes[:, list(worth)],
        columns=[(column + 1, column) for column in worth],
        newest_first=True,
    )


def _new_quiz(table: Table, earned: list[int], reading: Reading) -> Sittings:
    columns, lead = reading.columns, range(earned[0] - 3)
    for role, heading in ((Role.STUDENT, "id"), (Role.NAME, "name"), (Role.ORDER, "attempt")):
        columns.take(role, heading, among=lead)
    columns.take(Role.TOTAL, "overallscore")
    filled = table.mapped(number, earned, float) >= 0
    reading.put_aside(
        common.NO_POINTS, (table.header[c - 1] for c in np.array(earned)[~filled.any(0)])
    )
    earned = np.array(earned)[filled.any(axis=0)].tolist()
    answers = [column - 1 for column in earned]
    points = common.points_for_answers(table, earned, answers, reading)
    status = [min(column + 1, table.width - 1) for column in earned]
    waiting = table.mapped(
        lambda t: headings.means(t, "(not|un)graded|.*(pending|needs|waiting).*"), status, bool
    )
    return Sittings(
        table=table,
        items=[next(filter(None, table.column(c - 3)), table.header[c - 1]) for c in earned],
        wording=[table.header[column] for column in answers],
        points=np.where(waiting & ~(points > 0), UNSEEN, points),
        chosen=table.codes[:, answers],
        columns=list(zip(earned, answers, strict=True)),
    )


def _earned(header: Sequence[str]) -> list[int]:
    # pandas numbers repeated headings
    ids, earned = (
        common.columns_like(header, rf"{h}(\.\d+)?") for h in ("Item ?ID", "Earned ?Points")
    )
    return [column for column in earned if column - 3 in ids]


def _questions(header: Sequence[str]) -> dict[int, re.Match[str]]:
    found = common.columns_like(header, r"(\d+):(?: (.*))?")
    return {c: each for c, each in found.items() if c + 1 < len(header) and c + 1 not in found}


def _full_marks(heading: str) -> str:
    return ".".join(heading.split(".")[:2])  # pandas renames a repeated 1.0 to 1.0.1
