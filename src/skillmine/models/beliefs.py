"""What a model of a test believes of one student, and what a further answer would add.

An item's *information* is the fall to expect in the summed variance of the student's skills, were
it answered: the sum of Cov(skill, answer)^2 / Var(answer).
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import log_ndtr

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scorer

_ONE_STUDENT = pd.Index(["1"], dtype=str)


class Belief(NamedTuple):
    mastery: Floats  # (skills,)
    predict: Callable[[Ints], Floats]  # some items' expected shares of full marks
    information: Callable[[Ints], Floats]


class Cohort(NamedTuple):
    """Students drawn from a model, who answer every item."""

    mastery: Floats  # student x skill, as it would be were everything known
    shares: Floats  # student x item


class TestScorer(Scorer, Protocol):
    """A scorer under which a student does not change between answers."""

    @property
    def q(self) -> Bools:
        """Item x skill, as far as the parameters show it."""

    def believe(self, answers: Responses) -> Belief:
        """Agree with `score` on one student, without its cost for each item of the model."""

    def simulate(self, students: int, rng: Generator) -> Cohort: ...

    def with_item(self, needs: Bools) -> Self:
        """Add a right-or-wrong item that needs these skills, and is typical of their items."""


def reported_q(saved: SavedModel, scorer: TestScorer) -> Bools:
    """Return the Q of the results, which older models did not save."""
    shape = len(saved.items), len(saved.skills)
    return saved.ints("q", shape, 0, 1) == 1 if "q" in saved.parameters else scorer.q


def alone(items: pd.Index, item: Ints, share: Floats) -> Responses:
    """Wrap one student's answers."""
    return Responses(
        students=_ONE_STUDENT,
        items=items,
        student=np.zeros(len(item), np.int32),
        item=item.astype(np.int32),
        share=share.astype(np.float32),
        full_marks=np.ones(len(items)),
    )


def over_points(
    mastery: Floats, weights: Floats, skills: np.ndarray, shares: Callable[[Ints], Floats]
) -> Belief:
    """Believe in weighted points, given point x skill values and item x point `shares`."""

    def information(items: Ints) -> Floats:
        terms = weights[:, None] * np.column_stack(
            [np.ones(len(skills)), skills - weights @ skills]
        )
        table = shares(items)
        sums = table @ terms.astype(table.dtype)
        return (sums[:, 1:] ** 2).sum(axis=1) / (sums[:, 0] * (1 - sums[:, 0])).clip(1e-4)

    return Belief(mastery, lambda items: shares(items) @ weights, information)


def normal_information(mean: Floats, variance: Floats, covariances: Floats) -> Floats:
    """For a chance of Phi(margin), given each margin's moments and its covariance with skills."""
    z = mean / np.sqrt(1 + variance)
    gain = np.exp(-(z**2) - log_ndtr(z) - log_ndtr(-z)) / (2 * np.pi * (1 + variance))
    return np.asarray(gain * (covariances**2).sum(axis=-1))


def drawn_shares(scale: MarkScale, pass_chances: Floats, rng: Generator) -> Floats:
    """Draw student x item shares of full marks from (item, step, student) chances."""
    passed = (rng.random(pass_chances.shape) < pass_chances) & (scale.cuts <= 1)[..., None]
    return np.take_along_axis(scale.worth, passed.cumprod(axis=1).sum(axis=1), axis=1).T


def alike(q: Bools, needs: Bools) -> Bools:
    """Return the items that share a skill with a new one, or all of them if none does."""
    sharing = np.asarray(q[:, needs].any(axis=1))
    return sharing | ~sharing.any()


def with_plain_item(scale: MarkScale) -> MarkScale:
    unused = scale.cuts.shape[1] - 1
    cuts, worth = [0.5] + [2.0] * unused, [0.0, 1.0] + [1.0] * unused
    return MarkScale(np.vstack([scale.cuts, cuts]), np.vstack([scale.worth, worth]))
