"""What a file says about its students besides their answers: names, groups and weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from skillmine.core.arrays import Ints
from skillmine.core.errors import InputError
from skillmine.core.notes import Option, Student
from skillmine.core.responses import Responses
from skillmine.files import headings
from skillmine.files.cells import is_blank, number
from skillmine.files.reading import Reading
from skillmine.files.table import Table

Background = dict[str, dict[str, str]]  # heading -> student -> cell


def background_of(
    table: Table, student: Ints, students: Sequence[str], reading: Reading
) -> Background:
    """Return each student's cell in the columns that the user named."""
    found = {}
    for name in filter(None, (reading.group, reading.weights)):
        column = headings.named(table.header, name)
        filled = (student >= 0) & ~table.mapped(is_blank, column, bool)
        pairs = pd.unique(student[filled].astype(np.int64) << 32 | table.codes[filled, column])
        who, cell = pairs >> 32, table.texts[pairs & 0xFFFFFFFF]
        if (again := pd.Index(who).duplicated()).any():
            raise InputError(
                "{student} has several values under {column!r}. Give each student one.",
                student=Student(students[who[again][0]]),
                column=name,
            )
        found[name] = {students[at]: text for at, text in zip(who, cell, strict=True)}
    return found


def with_background(
    responses: Responses, background: Background, names: Mapping[str, str], reading: Reading
) -> Responses:
    table = pd.DataFrame(background, responses.students, dtype=object)
    weights = _weights(table.pop(reading.weights)) if reading.weights else None
    return replace(
        responses,
        groups=table if table.shape[1] else None,
        weights=weights,
        names=pd.Series(names, responses.students, dtype=object, name="name") if names else None,
    )


def _weights(cells: pd.Series) -> np.ndarray:
    weights = cells.fillna("").map(number).to_numpy(dtype=float)
    if (bad := ~(weights >= 0)).any() or not weights.any():
        raise InputError(
            "{student} has {cell!r} under {column!r}, where {option} needs a number of 0 or more, "
            "and not 0 for everyone.",
            student=Student(cells.index[bad.argmax()]),
            cell=cells.fillna("").iloc[bad.argmax()],
            column=cells.name,
            option=Option("weights"),
        )
    return weights
