"""Skills that appear only on top of another, which answers cannot tell from prerequisites.

If nobody masters B before A, then an item that needs B alone behaves just like one that needs
both. The samplers have no prerequisites, so they always report both.
"""

from dataclasses import replace

import numpy as np

from skillmine.core.arrays import Ints
from skillmine.models.sampling.posterior import Posterior

_NEARLY_ALL = 0.8


def possible_prerequisites(q: Ints) -> list[tuple[int, int]]:
    """Return (A, B) where no item needs B alone, and nearly all that need B also need A."""
    together = q.T.astype(int) @ q
    rides_on = together >= _NEARLY_ALL * np.maximum(together.diagonal(), 1)
    rides_on &= ~q[q.sum(axis=1) == 1].any(axis=0) & ~np.eye(len(together), dtype=bool)
    return [(int(first), int(later)) for first, later in np.argwhere(rides_on)]


def allowing_prerequisites(posterior: Posterior) -> Posterior:
    """Give even odds to each cell that may stand only for a prerequisite."""
    implied = np.zeros(posterior.q.shape, dtype=bool)
    for first, later in possible_prerequisites(posterior.q):
        implied[:, first] |= (posterior.q[:, first] & posterior.q[:, later]) == 1
    return replace(
        posterior,
        probability=np.where(implied, posterior.probability / 2, posterior.probability),
        certainty=posterior.certainty / 2.0 ** implied.sum(axis=1),
    )
