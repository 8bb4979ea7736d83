"""Moodle's Responses report, which holds answers but no marks."""

from collections.abc import Sequence

import numpy as np

from skillmine.core.errors import InputError
from skillmine.core.words import listed
from skillmine.files.cells import BLANK, UNSEEN, is_blank
from skillmine.files.item_files import scored, scored_by_key
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.platforms import _common as common
from skillmine.files.platforms import _moodle as moodle
from skillmine.files.reading import Reading
from skillmine.files.table import Table

NAME = "Moodle responses"
TAKES_KEY = True
_RESPONSE = "response|antwort|réponse|respuesta|resposta|antwoord"
_RIGHT = "right answer|richtige antwort|bonne réponse|réponse correcte|res\\w+ correc?ta"
_QUESTION = "question|frage|pregunta|questão|vraag"


def matches(header: Sequence[str]) -> bool:
    return _grade(header) is not None


def read(table: Table, reading: Reading) -> Sittings:
    grade = _grade(table.header) or 0
    table = moodle.attempts_of(table, grade, reading)
    responses, right, questions = (
        _numbered(table.header, w) for w in (_RESPONSE, _RIGHT, _QUESTION)
    )
    texts = {
        item: [t for t in table.distinct(c)[1] if not is_blank(t)] for item, c in questions.items()
    }
    if varying := [item for item, each in texts.items() if len(each) > 1]:
        reading.warn(
            f"Students saw different questions as {listed(varying)}, each of which is taken as "
            "one item. That holds only if the variants need the same skills."
        )
    wording = {item: each[0] for item, each in texts.items() if each}
    items, columns = list(responses), list(responses.values())
    full_marks: list[float] = []
    chosen, given = table.codes[:, columns], list[str]()
    if reading.key is not None:
        items, points, full_marks, chosen, given = scored_by_key(
            table, columns, items, wording, reading
        )
    elif right.keys() >= responses.keys():
        keys = table.codes[:, [right[item] for item in items]]
        points = scored(
            table.codes[:, columns], list(table.texts), keys, list(table.texts), reading
        )
        reading.choose("an answer is right if it reads the same as 'Right answer'")
    else:
        raise InputError(
            "Moodle's Responses report holds no marks. Download the Grades report instead, or "
            "tick 'right answer' before downloading, or give --key FILE with items Q1, Q2..."
        )
    unfinished = table.mapped(is_blank, grade, bool)[:, None] & (points == BLANK)
    ids, names = moodle.people(table, grade)
    return Sittings(
        table=table,
        ids=ids,
        names=names,
        items=items,
        points=np.where(unfinished, UNSEEN, points),
        out_of=np.zeros_like(points),
        full_marks=full_marks,
        wording=[wording.get(item, "") for item in items],
        chosen=chosen,
        keys=given,
        time_columns=moodle.started(table),
    )


def _grade(header: Sequence[str]) -> int | None:
    grades = (column for column in common.columns_like(header, moodle.GRADE) if column > 2)
    return next((column for column in grades if _numbered(header[column:], _RESPONSE)), None)


def _numbered(header: Sequence[str], word: str) -> dict[str, int]:
    return {
        f"Q{each[1]}": c for c, each in common.columns_like(header, rf"(?:{word}) (\d+)").items()
    }
