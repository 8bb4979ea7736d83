"""The prerequisites that a person declares."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.notes import Skill
from skillmine.core.prerequisites import order_of, require_no_cycle
from skillmine.core.q_matrix import QMatrix
from skillmine.files import headings
from skillmine.files.header import read_table
from skillmine.files.names import match
from skillmine.files.options import Source
from skillmine.files.reading import Reading, label_of, naming

_BEFORE = "before|first|from|(prerequisite|prereq)s?|requires|needs|parent"
_AFTER = "after|then|to|skill|child"


def with_prerequisites(q: QMatrix, source: Source) -> QMatrix:
    """Add pairs of Q's skills, from a list or from a table with the columns before and after."""
    skills, reading = list(q.cells.columns), Reading()
    with naming(label_of(source, "The prerequisites")):
        pairs = _pairs(source, skills, reading)
        names = list(dict.fromkeys(pairs.ravel()))
        place = {name: int(match([name], skills)[0]) for name in names}
        if unknown := [name for name in names if place[name] < 0]:
            raise InputError(
                "Q has no skill {unknown!r}. Its skills are {skills:20}.",
                unknown=unknown,
                skills=Skill.each(skills),
            )
        links = [(place[before], place[after]) for before, after in pairs]
        require_no_cycle(order_of(links, len(skills)), skills)
    named = tuple((skills[before], skills[after]) for before, after in links)
    return replace(q, prerequisites=named, sources=(*q.sources, *reading.sources))


def _pairs(source: Source, skills: list[str], reading: Reading) -> np.ndarray:
    if isinstance(source, list | tuple | set):
        if any(isinstance(pair, str) or np.shape(pair) != (2,) for pair in source):
            raise InputError("Each one must be a pair of skills: the one before, the one after.")
        if not source:
            return np.empty((0, 2), dtype=object)
        source = pd.DataFrame(list(source), columns=["before", "after"])
    table = read_table(source, reading, "prerequisites?", lambda row: None not in _columns(row))
    columns = _columns(table.header)
    if None in columns:
        if table.width != 2:
            raise InputError("This needs two columns of skills, headed 'before' and 'after'.")
        columns = 0, 1
        if (match(table.header, skills) >= 0).any():
            table = table.with_header_as_row()
    pairs = np.column_stack([table.column(column) for column in columns])
    return pairs[(pairs != "").all(axis=1)]  # a skill may be listed with nothing before it


def _columns(header: Sequence[str]) -> tuple[int | None, int | None]:
    return headings.find(header, _BEFORE), headings.find(header, _AFTER)
