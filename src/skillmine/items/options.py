"""Who chose which option."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.responses import Responses
from skillmine.items.classical import Classical

BANDS = ("low", "middle", "high")  # thirds of the students, by total score


@dataclass(frozen=True, eq=False)
class Options:
    """Every option of every item, in one list."""

    item: Ints
    text: list[str]
    is_key: Bools
    first: Ints  # (items,) where each item's options start

    @classmethod
    def of(cls, responses: Responses) -> Self:
        own = [responses.options.get(item, ()) for item in responses.items.tolist()]
        sizes = np.array([len(texts) for texts in own], dtype=int)
        keyed = [
            text in responses.key.get(item, ())
            for item, texts in zip(responses.items.tolist(), own, strict=True)
            for text in texts
        ]
        return cls(
            item=np.repeat(np.arange(len(own)), sizes),
            text=[text for texts in own for text in texts],
            is_key=np.array(keyed, dtype=bool),
            first=np.cumsum(sizes) - sizes,
        )

    def counts(self, responses: Responses, band: Ints, bands: int) -> Floats:
        """Count each option's choosers in each band, given the band of every answer."""
        if responses.option is None:
            return np.zeros((len(self.item), bands))
        known = responses.option >= 0
        row = self.first[responses.item[known]] + responses.option[known]
        return cross_table(row, band[known], (len(self.item), bands))


def cross_table(
    row: Ints, column: Ints, shape: tuple[int, int], weights: Floats | None = None
) -> Floats:
    """Count the entries in each cell, or add up their weights."""
    cell = row.astype(np.intp) * shape[1] + column
    return np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape).astype(float)


def option_table(classical: Classical) -> pd.DataFrame:
    """Return options.csv. A share is of the item's answers, in the class or in one third of it."""
    responses, options = classical.responses, Options.of(classical.responses)
    # Students with the same score share a rank, and so a band.
    rank = pd.Series(classical.scores).round(4).rank().fillna(1).to_numpy()
    band = (len(BANDS) * (rank - 0.5) / classical.students).astype(np.int8)[responses.student]
    chose = options.counts(responses, band, len(BANDS))
    answered = cross_table(responses.item, band, (len(responses.items), len(BANDS)))[options.item]
    shares = chose / np.where(answered > 0, answered, np.nan)
    return pd.DataFrame(
        {
            "item": responses.items[options.item],
            "option": pd.array(options.text, dtype=str),
            "is_key": options.is_key,
            "students": chose.sum(axis=1).astype(int),
            "share": chose.sum(axis=1) / answered.sum(axis=1).clip(1),
            **{f"share_{name}": shares[:, at] for at, name in enumerate(BANDS)},
        }
    )
