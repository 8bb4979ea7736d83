"""What several platforms' layouts share."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from skillmine.core.arrays import Floats
from skillmine.core.errors import InputError
from skillmine.core.words import listed, quoted
from skillmine.files import headings
from skillmine.files.cells import BLANK, UNSEEN, number, read_points
from skillmine.files.reading import DETAILS, Reading
from skillmine.files.table import Table

EMAIL = r"[^@\s]+@[^@\s]+"
_ASKS_NAME = (
    "(whatis|enter|type)?(your)?(full|student|first|last|firstandlast|sur)?name"
    "|(votre)?nom|prenom|vorname|nachname|nombre"
)


def columns_like(header: Sequence[str], pattern: str) -> dict[int, re.Match[str]]:
    found = (re.fullmatch(pattern, heading, re.IGNORECASE) for heading in header)
    return {column: each for column, each in enumerate(found) if each}


def column_called(table: Table, role: str | tuple[str, ...]) -> list[str]:
    """Return the cells of the column with a fitting heading, or blanks."""
    return list(table.column(headings.find(table.header, role)))


def names_in(table: Table, columns: Container[int] | None = None) -> list[str]:
    """Return each row's name, from one column or from two among `columns`."""
    header = [h if columns is None or c in columns else "" for c, h in enumerate(table.header)]
    roles = (headings.FIRST_NAME, headings.FULL_NAME, headings.LAST_NAME)
    first, full, last = (headings.find(header, role) for role in roles)
    return table.joined(first, full if None in (first, last) else None, last)


def emails_in(table: Table, columns: Sequence[int]) -> list[str]:
    """Return the cells of the first column that holds addresses, whatever its language."""
    for column in columns:
        emails = [text if re.fullmatch(EMAIL, text) else "" for text in table.column(column)]
        if any(emails):
            return [email.casefold() for email in emails]
    return [""] * len(table)


def typed_identity(table: Table, questions: Sequence[int]) -> tuple[list[str], list[str]]:
    """Return the ids and names that students gave in a form's unmarked questions."""
    ids = [
        c
        for c in questions
        if headings.means(re.sub("(?i)^your", "", table.header[c]), headings.STUDENT_ID)
    ]
    names = [c for c in questions if headings.means(table.header[c], _ASKS_NAME)]
    return table.joined(*ids[:1]), table.joined(*names)


class Form(NamedTuple):
    """The columns of a form, whose headings of scores and feedback repeat the question."""

    items: list[str]
    scores: list[int]
    answers: list[int]  # where the answer is missing, the score's own column
    details: list[int]  # those of no question
    unmarked: list[int]  # the answers to questions that carry no points

    @classmethod
    def of(
        cls, table: Table, scores: Mapping[int, str], feedback: Iterable[int], reading: Reading
    ) -> Self:
        """Pair each score with the answer that its question heads, wherever that stands."""
        header, taken = table.header, {*scores, *feedback}
        free: dict[str, list[int]] = {}
        for column in sorted(set(range(len(header))) - taken):
            free.setdefault(header[column], []).append(column)
        answer = {}
        for score in sorted(scores, key=lambda column: header[column - 1] != scores[column]):
            alike = free.get(scores[score])
            answer[score] = min(alike, key=lambda c: abs(score - 1 - c)) if alike else score
            if alike:
                alike.remove(answer[score])
        marked = [score for score in scores if table.codes[:, score].any()]
        if not marked:
            raise InputError("No question has a score. Give the quiz an answer key, and mark it.")
        if alone := [quoted(header[score]) for score in marked if answer[score] == score]:
            reading.warn(
                f"No column of answers has the question's heading for {listed(alone, 3)}, so a "
                "skipped question counts as wrong there. Give the file as it was downloaded."
            )
        details = sorted(column for columns in free.values() for column in columns)
        unmarked = [score for score in scores if score not in marked]
        set_aside_details([header[column] for column in details], reading)
        reading.put_aside("questions that carry no points", (scores[each] for each in unmarked))
        return cls(
            items=[scores[each] for each in marked],
            scores=marked,
            answers=[answer[each] for each in marked],
            details=details,
            unmarked=[answer[each] for each in unmarked],
        )


def first_filled(*choices: Sequence[str]) -> list[str]:
    return [next(filter(None, texts), "") for texts in zip(*choices, strict=True)]


def points_for_answers(
    table: Table, points: Sequence[int], answers: Sequence[int], reading: Reading
) -> Floats:
    """Return the points, with a blank where 0 was given for an empty answer.

    Where the points themselves are empty, the question was not shown or is not yet marked.
    """
    marks = read_points(table, points, reading)
    skipped = (table.codes[:, answers] == 0) & (marks == 0)
    return np.where(skipped, BLANK, np.where(marks == BLANK, UNSEEN, marks))


def worth_points(names: Sequence[str], full_marks: Sequence[str], reading: Reading) -> list[int]:
    """Return the positions of the questions that carry points, and set the others aside."""
    reading.put_aside(
        "questions that carry no points",
        (name for name, full in zip(names, full_marks, strict=True) if not number(full) > 0),
    )
    return [at for at, full in enumerate(full_marks) if number(full) > 0]


def set_aside_details(header: Sequence[str], reading: Reading) -> None:
    """Note the columns that neither hold marks nor say who the student is."""
    who = (*headings.STUDENT_ID, headings.FULL_NAME, headings.FIRST_NAME, headings.LAST_NAME)
    reading.put_aside(DETAILS, (name for name in header if name and not headings.means(name, who)))
