"""A person's Q as a noisy copy of the truth."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from skillmine.core.arrays import Bools, Ints
from skillmine.models.sampling.rows import RowPrior, to_cells, to_masks, widest_around

_SLIP_WEIGHTS = (1.0, 19.0)  # beta weights for the chance that a cell was copied wrongly
_SIZE_WEIGHT = 8.0  # in items, behind the guess that each further skill halves a row's chance


@dataclass(eq=False)
class CopyPrior(RowPrior):
    """True rows have sizes that are typical of the test, and each cell is copied with a slip.

    Both are learned. Knowing the sizes matters in a small class, where the answers alone cannot
    tell whether an item needs a third skill.
    """

    is_given = True
    expert: Ints = field(
        kw_only=True
    )  # (items, skills) the person's cells; -1 where they gave none

    @classmethod
    def of(cls, q: Ints, locked: Bools, varies: Bools) -> Self:
        sizes = np.arange(widest_around(q) + 1)
        return cls(
            _SIZE_WEIGHT * np.where(sizes > 0, 0.5**sizes, 0.02),
            np.select([q > 0, q == 0], [3.0, -3.0], -np.log(q.shape[1] + 1)),
            to_masks((q > 0) & locked),
            to_masks((q > 0) | ~locked),
            varies,
            expert=q,
        )

    def learn(self, rng: np.random.Generator, rows: Ints) -> None:
        super().learn(rng, rows)
        cells = to_cells(rows, self.skills)
        free = to_cells(self.allowed & ~self.required, self.skills) == 1
        stated = free & (self.expert >= 0)
        added, missed = (self._slip(rng, self.expert[stated & (cells == k)] != k) for k in (0, 1))
        self.cell_log_odds = np.select(
            [self.expert == 1, self.expert == 0],
            [np.log((1 - missed) / added), np.log(missed / (1 - added))],
        )

    @staticmethod
    def _slip(rng: np.random.Generator, wrong: Bools) -> float:
        return rng.beta(_SLIP_WEIGHTS[0] + wrong.sum(), _SLIP_WEIGHTS[1] + (~wrong).sum())
