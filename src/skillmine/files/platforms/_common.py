"""What several platforms' layouts share."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from skillmine.core.arrays import Floats
from skillmine.files.cells import BLANK, UNSEEN, number, read_points
from skillmine.files.reading import Reading
from skillmine.files.roles import Evidence, Role
from skillmine.files.table import Table

NO_POINTS = "questions that carry no points"


def columns_like(header: Sequence[str], pattern: str) -> dict[int, re.Match[str]]:
    found = (re.fullmatch(pattern, heading, re.IGNORECASE) for heading in header)
    return {column: each for column, each in enumerate(found) if each}


def numbered(header: Sequence[str], pattern: str) -> dict[str, int]:
    """Return the columns of Q1, Q2 and so on. The pattern's last group is the number."""
    return {f"Q{m[m.lastindex or 0]}": c for c, m in columns_like(header, pattern).items()}


def take_emails(table: Table, among: Iterable[int], reading: Reading) -> None:
    """Know students by the first column that holds addresses, whatever its language."""
    for column in among:
        if any(re.fullmatch(r"[^@\s]+@[^@\s]+", text) for text in table.distinct(column)[1]):
            return reading.columns.give(Role.STUDENT, [column], Evidence.CELLS)


def points_for_answers(
    table: Table, points: Sequence[int], answers: Sequence[int], reading: Reading
) -> Floats:
    """Return the points, with a blank where 0 was given for an empty answer.

    Where the points themselves are empty, the question was not shown or is not yet marked.
    """
    marks, empty = read_points(table, points, reading), table.codes[:, answers] == 0
    # An option that is a picture has no text, so there an empty answer is no sign of skipping.
    pictures = (empty & (marks > 0)).any(axis=0) | empty.all(axis=0) & (len(table) > 3)
    return np.where(
        empty & (marks == 0) & ~pictures, BLANK, np.where(marks == BLANK, UNSEEN, marks)
    )


def worth_points(table: Table, full_marks: dict[int, str], reading: Reading) -> dict[int, float]:
    """Return the columns that carry points, with those points, and set the others aside."""
    worth = {column: number(full) for column, full in full_marks.items() if number(full) > 0}
    reading.put_aside(NO_POINTS, (table.header[c] for c in full_marks if c not in worth))
    return worth
