"""A person's guesses at what else sets items apart, for Learning Factors Analysis."""

import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.q_matrix import QMatrix
from skillmine.core.responses import Responses
from skillmine.files import cells, headings, limits
from skillmine.files.header import read_table
from skillmine.files.names import found_among
from skillmine.files.options import Source
from skillmine.files.reading import Reading, label_of, naming
from skillmine.files.skill_maps import q_of_pairs

MOST_VALUES = 1_000  # each is tried against each skill in each round
_YES, _NO = {"1", "1.0", "true", "yes", "x"}, {"0", "0.0", "false", "no"}


def read_factors(source: Source, responses: Responses) -> QMatrix:
    """Read a row for each item and a column for each factor; return a 0/1 column for each value.

    A factor is a column of 0 and 1, or of categories.
    """
    reading = Reading()
    with naming(label_of(source, "The factors")):
        table = read_table(source, reading, "factors?", lambda header: True).filled()
        named = headings.find(table.header, headings.ITEM) or 0
        names = table.column(named).tolist()
        position = found_among(
            names, list(responses.items), responses.wording, reading, "the factors"
        )
        table, items = table.take(position >= 0), responses.items[position[position >= 0]]
        pairs = [
            pair
            for column in range(table.width)
            if column != named
            for pair in _pairs(items, table.name_of(column), table.column(column).tolist())
        ]
        if not pairs:
            raise InputError("No item has a factor. Add a column of categories, or of 0 and 1.")
        cure = "Drop any column that names single items, or group its values."
        limits.require_within(
            len({value for _, value in pairs}), MOST_VALUES, "values in all", cure
        )
        factors = q_of_pairs(pairs, responses.items)
    return QMatrix(cells=factors, warnings=tuple(reading.warnings), sources=tuple(reading.sources))


def _pairs(items: pd.Index, factor: str, values: list[str]) -> list[tuple[str, str]]:
    filled = [pair for pair in zip(items, values, strict=True) if not cells.is_blank(pair[1])]
    if {value.casefold() for _, value in filled} <= _YES | _NO:
        return [(item, factor) for item, value in filled if value.casefold() in _YES]
    return [(item, f"{factor} {value}") for item, value in filled]
