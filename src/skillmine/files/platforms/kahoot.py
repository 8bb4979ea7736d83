"""A Kahoot report's raw data. Its Score rewards speed, so only right or wrong is read."""

import re
from collections.abc import Sequence

import numpy as np

from skillmine.files import headings
from skillmine.files.cells import BLANK, is_blank, read_points
from skillmine.files.layouts.log import Log
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.table import Table, made_distinct

NAME = "Kahoot report"
_NEEDED = ("questionnumber", "question", "player", "correctincorrect")
_UNMARKED = re.compile(
    r"poll|word ?cloud|open.?ended|brainstorm|slide|scale|drop pin", re.IGNORECASE
)


def matches(header: Sequence[str]) -> bool:
    return len(header) < 100 and set(_NEEDED) <= set(map(headings.plain, header))


def read(table: Table, reading: Reading) -> Log:
    slot, text, player, outcome = (headings.named(table.header, name) for name in _NEEDED)
    answer = headings.find(table.header, "answer")
    used = (slot, text, player, outcome, answer)
    common.set_aside_details([h for c, h in enumerate(table.header) if c not in used], reading)
    unmarked = table.mapped(lambda kind: bool(_UNMARKED.search(kind)), slot, bool)
    unmarked |= ~np.isin(
        table.codes[:, slot], table.codes[~table.mapped(is_blank, outcome, bool), slot]
    )
    reading.put_aside("questions that carry no points", table.column(text)[unmarked])
    table = table.take(~unmarked)
    item, slots = table.distinct(slot)
    texts = table.column(text)[np.unique(item, return_index=True)[1]]
    points = read_points(table, [outcome], reading)[:, 0]
    if answer is not None:
        points[(table.codes[:, answer] == 0) & (points == 0)] = BLANK
    return Log(
        table=table,
        students=table.distinct(player),
        items=(
            item,
            made_distinct(words or name for words, name in zip(texts, slots, strict=True)),
        ),
        points=points,
        wording_column=text,
        option_column=answer,
    )
