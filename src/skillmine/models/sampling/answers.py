"""Answers as levels, ready for the kernels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.models.sampling.layouts import Blocks, ByItem, blocks_of


@dataclass(frozen=True, eq=False)
class Answers:
    students: int
    by_item: ByItem
    scale: MarkScale

    @classmethod
    def of(cls, responses: Responses, scale: MarkScale | None = None) -> Self:
        scale = scale or MarkScale.of(responses)
        table = sparse.csc_array(
            (scale.levels(responses) + np.uint8(1), (responses.student, responses.item)),
            shape=(len(responses.students), len(responses.items)),
        )
        by_item = ByItem(
            table.indptr.astype(np.int64),
            table.indices.astype(np.uint32),
            table.data - np.uint8(1),
            scale.steps.astype(np.int64),
        )
        return cls(len(responses.students), by_item, scale)

    @property
    def items(self) -> int:
        return len(self.by_item.steps)

    @property
    def count(self) -> int:
        return len(self.by_item.level)

    @cached_property
    def blocks(self) -> Blocks:
        return blocks_of(self.by_item, self.students)

    @cached_property
    def level_counts(self) -> Ints:
        """The number of answers at each (item, level)."""
        levels = self.scale.worth.shape[1]
        pieces = np.split(self.by_item.level, self.by_item.start[1:-1])
        return np.array([np.bincount(piece, minlength=levels) for piece in pieces])

    @property
    def varies(self) -> Bools:
        """Whether each item's answers differ at all. One that does not can show no skill."""
        return np.asarray((self.level_counts > 0).sum(axis=1) > 1)

    def pass_rates(self) -> Floats:
        """Return the smoothed rate of passing each (item, step) among those who reached it."""
        reached = np.cumsum(self.level_counts[:, ::-1], axis=1)[:, ::-1]
        return np.asarray((reached[:, 1:] + 0.5) / (reached[:, :-1] + 1))

    def each(self, values: np.ndarray) -> np.ndarray:
        """Return values[item, level] for each answer, in item order."""
        pieces = np.split(self.by_item.level, self.by_item.start[1:-1])
        return np.concatenate([row[piece] for row, piece in zip(values, pieces, strict=True)])

    def table(self, values: np.ndarray) -> sparse.csc_array:
        """Lay one value for each answer, in item order, into a sparse student x item table."""
        layout = (values, self.by_item.student.view(np.int32), self.by_item.start.astype(np.int32))
        return sparse.csc_array(layout, shape=(self.students, self.items))
