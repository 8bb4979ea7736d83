"""Rows of Q as bit masks, their prior, and the pools from which they are redrawn.

A sweep does not weigh all 2^K rows for an item. It draws a small pool of skills that holds the
item's present ones, and then redraws the row among the pool's subsets. Weighing each subset by
the chance of drawing that pool from it makes this an exact Gibbs step.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import comb

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.compiling import kernel

MOST_SKILLS = 60  # a row is one 64-bit word
WIDEST_ROW = 8  # the most skills that a person's Q may give one item
WIDEST_FOUND_ROW = 4

# Dirichlet weights for rows of 0 to 4 skills: a sound item needs at least one, and seldom many.
_SIZE_WEIGHTS = np.array([0.3, 4.0, 2.0, 1.0, 0.3])


def to_masks(q: np.ndarray) -> Ints:
    return np.asarray(q, dtype=np.int64) @ (1 << np.arange(q.shape[-1], dtype=np.int64))


def to_cells(masks: Ints, skills: int) -> Ints:
    return ((masks[..., None] >> np.arange(skills)) & 1).astype(np.int8)


class Pools(NamedTuple):
    skills: Ints  # (items, pool size), ascending
    log_prior: Floats  # (items, 2^pool size) for each subset of the pool; -inf if ruled out


@dataclass(eq=False)
class RowPrior:
    """The prior over each item's row, learned from the test as a whole."""

    skills: int
    size_log_prior: Floats  # of one row with each number of skills
    cell_log_odds: Floats  # (items, skills)
    required: Ints  # (items,) masks of the cells held at 1
    allowed: Ints  # (items,) masks of the cells that may be 1

    @classmethod
    def open(cls, varies: Bools, skills: int, widest: int = WIDEST_FOUND_ROW) -> Self:
        """Any row of up to `widest` skills, for the items whose answers vary."""
        weights = _SIZE_WEIGHTS[: min(widest, skills) + 1]
        return cls(
            skills,
            np.log(weights / comb(skills, np.arange(len(weights)))),
            np.zeros((len(varies), skills)),
            np.zeros(len(varies), dtype=np.int64),
            np.where(varies, (1 << skills) - 1, 0),
        )

    @property
    def widest(self) -> int:
        return len(self.size_log_prior) - 1

    def pools(self, rng: np.random.Generator, rows: Ints, size: int) -> Pools:
        size = min(max(size, self.widest + 1), WIDEST_ROW, self.skills)
        held = rng.random((len(rows), size))
        prior = (self.size_log_prior, self.cell_log_odds, self.required, self.allowed)
        return Pools(*_draw_pools(held, rows, *prior))

    def learn(self, rng: np.random.Generator, rows: Ints) -> None:
        """Redraw the prior's own parameters, given the rows."""
        self._learn_sizes(rng, rows, _SIZE_WEIGHTS[: self.widest + 1])

    def _learn_sizes(self, rng: np.random.Generator, rows: Ints, prior_weights: Floats) -> None:
        sizes = np.bincount(np.bitwise_count(rows[self.allowed > 0]), minlength=self.widest + 1)
        weights = rng.gamma(prior_weights + sizes) + 1e-12
        self.size_log_prior = np.log(weights / comb(self.skills, np.arange(len(weights))))


class FixedRows(RowPrior):
    """Every cell is held as given."""

    @classmethod
    def of(cls, q: Ints) -> Self:
        rows, sizes = to_masks(q), np.zeros(widest_around(q) + 1)
        return cls(q.shape[1], sizes, np.zeros(q.shape), rows, rows)

    def learn(self, rng: np.random.Generator, rows: Ints) -> None:
        """Nothing is open, so there is nothing to learn."""


def widest_around(q: Ints) -> int:
    """Return the most skills that a row may have, starting from a person's Q."""
    return int(min(max(WIDEST_FOUND_ROW, (q > 0).sum(axis=1).max()), q.shape[1]))


@kernel
def _draw_pools(
    uniforms: Floats,
    rows: Ints,
    size_log_prior: Floats,
    cell_log_odds: Floats,
    required: Ints,
    allowed: Ints,
) -> tuple[Ints, Floats]:
    items, size = uniforms.shape
    skills = cell_log_odds.shape[1]
    # A row of m skills leads to each pool that holds it with chance 1 / C(K - m, size - m).
    log_pools = np.zeros(size + 1)
    for held in range(size - 1, -1, -1):
        log_pools[held] = log_pools[held + 1] + np.log((skills - held) / (size - held))
    pools = np.empty((items, size), dtype=np.int64)
    log_prior = np.full((items, 1 << size), -np.inf)
    for item in range(items):
        pool, held = rows[item], 0
        for skill in range(skills):
            held += (pool >> skill) & 1
        for slot in range(held, size):
            skip = int(uniforms[item, slot] * (skills - slot))
            for skill in range(skills):
                if not (pool >> skill) & 1:
                    if skip == 0:
                        pool |= 1 << skill
                        break
                    skip -= 1
        slot = 0
        for skill in range(skills):
            if (pool >> skill) & 1:
                pools[item, slot] = skill
                slot += 1
        for subset in range(1 << size):
            row, held, log_odds = 0, 0, 0.0
            for slot in range(size):
                if (subset >> slot) & 1:
                    row |= 1 << pools[item, slot]
                    log_odds += cell_log_odds[item, pools[item, slot]]
                    held += 1
            if held < len(size_log_prior) and not (row & ~allowed[item] or required[item] & ~row):
                log_prior[item, subset] = size_log_prior[held] + log_odds - log_pools[held]
    return pools, log_prior
