"""Canvas Classic Quizzes, Student Analysis: an answer, then points headed by the full marks."""

from collections.abc import Sequence

import numpy as np

from skillmine.core.errors import InputError
from skillmine.core.words import quoted
from skillmine.files import headings
from skillmine.files.cells import number
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.table import Table

NAME = "Canvas student analysis"


def matches(header: Sequence[str]) -> bool:
    return any(number(_full_marks(header[column + 1])) > 0 for column in _questions(header))


def read(table: Table, reading: Reading) -> Sittings:
    header, questions = table.header, _questions(table.header)
    lead = min(questions)
    full = {column: _full_marks(header[column + 1]) for column in questions}
    before_points = [c for c, heading in enumerate(header[1:]) if number(heading) >= 0]
    for column in sorted({*range(lead, max(questions) + 1, 2), *before_points}):
        if column not in questions or (full[column] and np.isnan(number(full[column]))):
            raise InputError(
                f"The headings {quoted(header[column])} and {quoted(header[column + 1])} should be "
                "a question, as in '101: text', and its points. Give the file as downloaded."
            )
    worth = common.worth_points([header[c] for c in questions], list(full.values()), reading)
    answers = [list(questions)[at] for at in worth]
    common.set_aside_details([*header[:lead], *header[max(questions) + 2 :]], reading)
    # Headings are translated, so go by position: name and id come first, unless anonymous.
    if (key := headings.find(header[:lead], "id")) is None and lead >= 6:
        key = 1
    numbered = all(text.isdecimal() and len(text) < 4 for text in table.column(max(lead - 1, 0)))
    return Sittings(
        table=table,
        ids=() if key is None else table.joined(key),
        names=table.joined(0) if key else (),
        items=[questions[column][0] for column in answers],
        wording=[questions[column][1] for column in answers],
        points=common.points_for_answers(table, [c + 1 for c in answers], answers, reading),
        full_marks=[number(full[column]) for column in answers],
        time_columns=(
            headings.find(header[:lead], headings.ATTEMPT),
            lead - 1 if lead and numbered else None,
        ),
        chosen=table.codes[:, answers],
        newest_first=True,
    )


def _questions(header: Sequence[str]) -> dict[int, tuple[str, str]]:
    found = common.columns_like(header, r"(\d+):(?: (.*))?")
    return {
        column: (each[1], each[2] or "")
        for column, each in found.items()
        if column + 1 < len(header) and column + 1 not in found
    }


def _full_marks(heading: str) -> str:
    return ".".join(heading.split(".")[:2])  # pandas renames a repeated 1.0 to 1.0.1
