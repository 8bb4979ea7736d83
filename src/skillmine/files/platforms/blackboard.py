"""Blackboard's results by user. Slots may be shuffled, so an item is known by its text."""

import html
import re
from collections.abc import Sequence

import numpy as np

from skillmine.core.errors import InputError
from skillmine.core.notes import Item
from skillmine.files.cells import BLANK, UNSEEN, number, read_points
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.roles import Evidence, Role
from skillmine.files.table import Table, made_distinct, tidy

_PARTS = ("Question", "Answer", "Possible Points", "Auto Score", "Manual Score")
_TAG = re.compile(r"</?(?:p|div|span|br|b|i|u|em|strong|font)\b[^<>]*>", re.IGNORECASE)


def layout(header: Sequence[str]) -> str | None:
    return "Blackboard results" if _slots(header) or {"Username", *_PARTS} <= set(header) else None


def read(table: Table, reading: Reading) -> Sittings:
    if not _slots(table.header):
        raise InputError(
            "This is Blackboard's 'By Question and User' format. Download the results again, "
            "'By User'."
        )
    questions, answers, possible, automatic, manual = map(
        list, zip(*_slots(table.header), strict=True)
    )
    reading.columns.take(Role.STUDENT, "username")
    reading.columns.take_names()
    for role, columns in (
        (Role.ITEM, questions),
        (Role.CHOICE, answers),
        (Role.FULL_MARKS, possible),
        (Role.MARK, automatic + manual),
    ):
        reading.columns.give(role, columns, Evidence.EXPORT)
    table = table.rewritten(lambda text: "" if text == "<Unanswered>" else text)
    unmarked = table.rewritten(
        lambda text: "" if text.casefold() in ("needs grading", "in progress") else text
    )
    by_hand = np.isfinite(read_points(unmarked, manual, reading))
    marks = np.where(
        by_hand,
        *(common.points_for_answers(unmarked, c, answers, reading) for c in (manual, automatic)),
    )
    worth = table.mapped(number, possible, float)
    marks[np.isnan(marks) & (table.codes[:, answers] == 0)] = BLANK
    texts = table.mapped(lambda text: tidy(html.unescape(_TAG.sub(" ", text))), questions, object)
    items: dict[str, int] = {}
    places = np.full(marks.shape, -1)
    alike: dict[str, None] = {}
    for row, line in enumerate(texts):
        slots = np.flatnonzero(worth[row] > 0)
        names = made_distinct(line[slot] or f"Q{slot + 1}" for slot in slots)
        alike |= {
            name: None
            for name, slot in zip(names, slots, strict=True)
            if line[slot] and name != line[slot]
        }
        places[row, slots] = [items.setdefault(name, len(items)) for name in names]
    template = "Questions with the same text were told apart by their order: {items!r}."
    reading.warn("same-names", template, items=Item.each(alike))
    reading.put_aside(common.NO_POINTS, filter(None, texts[worth == 0]))
    points, out_of = np.full((2, len(table), len(items)), UNSEEN)
    asked = places >= 0
    cells = np.nonzero(asked)[0], places[asked]
    points[cells], out_of[cells] = marks[asked], worth[asked]
    chosen = np.zeros(points.shape, dtype=np.int32)
    chosen[cells] = table.codes[:, answers][asked]
    return Sittings(
        chosen=chosen,
        table=table,
        items=list(items),
        wording=list(items),
        points=points,
        out_of=out_of,
    )


def _slots(header: Sequence[str]) -> list[tuple[int, ...]]:
    """Return the five columns of each numbered slot."""
    parts = [common.numbered(header, rf"{part} (\d+)") for part in _PARTS]
    return [tuple(part[n] for part in parts) for n in parts[0] if all(n in part for part in parts)]
