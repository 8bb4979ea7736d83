"""Students' levels given the items, by expectation propagation, which draws no random numbers.

An answer is right with chance Phi(easiness + slope * level), where the level is a weighted sum of
the student's normal effects. Each answer's likelihood is stood in for by a Gaussian *site*, which
is refitted against its *cavity*: what the student's other answers say.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array
from scipy.special import erfcx

from skillmine.core.arrays import Floats, Ints

_SIGNS = np.array([[1.0], [-1.0]])  # a right answer and a wrong one
ROUNDS = 4  # fixed, so that a student's figures never depend on who is scored beside them
STEP = 0.8  # all sites move at once, so a full step overshoots for a perfect score
_CELLS_AT_ONCE = 1_000_000
_FEW_EFFECTS = 12


@dataclass(frozen=True, eq=False)
class Sums:
    """Weighted sums of a student's effects."""

    weights: Floats  # sum x effect
    pairs: Ints  # the cells of an effect x effect table that some sum draws on
    products: Any  # sum x pair; sparse, unless that would be slower

    @classmethod
    def of(cls, weights: Floats) -> Self:
        sparse, effects = csc_array(weights), weights.shape[1]
        pairs = np.flatnonzero(abs(weights).T @ abs(weights))
        products = sparse[:, pairs // effects] * sparse[:, pairs % effects]
        return cls(weights, pairs, products.toarray() if effects <= _FEW_EFFECTS else products)

    @property
    def students_at_once(self) -> int:
        sums, effects = self.weights.shape
        return _CELLS_AT_ONCE // max(sums, effects**2) + 1


class Posterior(NamedTuple):
    mean: Floats  # student x effect
    covariance: Floats  # student x effect x effect

    def of(self, sums: Sums) -> tuple[Floats, Floats]:
        """Return the student x sum means and variances."""
        variance = self.covariance.reshape(len(self.mean), -1)[:, sums.pairs] @ sums.products.T
        return self.mean @ sums.weights.T, variance


class Answers(NamedTuple):
    """Some students' answers, each with the parameters of its item."""

    students: int
    student: Ints
    level: Ints  # which of the sums the answer rests on
    share: Floats
    easiness: Floats
    slope: Floats
    trials: Floats  # the number of right-or-wrong answers that it is worth


class Sites(NamedTuple):
    """Natural parameters, over each answer's easiness + slope * level."""

    precision: Floats
    shift: Floats


class Normal(NamedTuple):
    """A belief about each answer's level."""

    mean: Floats
    variance: Floats


def posterior_of(answers: Answers, levels: Sums, spreads: Floats) -> Posterior:
    variance = (levels.weights**2 @ spreads**2)[answers.level]
    sites = _refitted(answers, Normal(0 * variance, variance))
    for _ in range(ROUNDS):
        sites = next_round(answers, levels, spreads, sites)[2]
    return _given(answers, levels, spreads, sites)


def next_round(
    answers: Answers, levels: Sums, spreads: Floats, sites: Sites
) -> tuple[Posterior, Normal, Sites]:
    """Return the posterior under these sites, what it says of each answer, and better sites."""
    posterior = _given(answers, levels, spreads, sites)
    belief = Normal(*(each[answers.student, answers.level] for each in posterior.of(levels)))
    refitted = _refitted(answers, cavity(answers, belief, sites, answers.trials))
    moved = (old + STEP * (new - old) for old, new in zip(sites, refitted, strict=True))
    return posterior, belief, Sites(*moved)


def cavity(answers: Answers, belief: Normal, sites: Sites, parts: Floats | int = 1) -> Normal:
    """Take each answer's site out of the belief about its level, or one of its equal parts."""
    precision, shift = _on_level(answers, sites)
    variance = belief.variance / parts
    widening = 1 / (1 - precision * variance)
    return Normal((belief.mean - shift * variance) * widening, belief.variance * widening)


def _on_level(answers: Answers, sites: Sites) -> tuple[Floats, Floats]:
    shift = (sites.shift - sites.precision * answers.easiness) * answers.slope
    return sites.precision * answers.slope**2, shift


def _given(answers: Answers, levels: Sums, spreads: Floats, sites: Sites) -> Posterior:
    students, (sums, effects) = answers.students, levels.weights.shape
    cell = answers.student * sums + answers.level
    precision, shift = (
        np.bincount(cell, each, students * sums).reshape(students, sums)
        for each in _on_level(answers, sites)
    )
    whole = np.zeros((students, effects * effects))
    whole[:, levels.pairs] = precision @ levels.products
    whole[:, :: effects + 1] += spreads**-2.0
    covariance = _inverses(whole.reshape(students, effects, effects), spreads**-2.0)
    return Posterior((covariance @ (shift @ levels.weights)[:, :, None])[:, :, 0], covariance)


def _inverses(precision: Floats, prior: Floats) -> Floats:
    """Invert each student's matrix, reusing its memory. In a log, most of it is still the prior."""
    untouched = precision.diagonal(0, 1, 2) == prior
    if len(prior) <= _FEW_EFFECTS or untouched.mean() < 0.3:
        return np.linalg.inv(precision)
    touched, order = len(prior) - untouched.sum(axis=1), untouched.argsort(axis=1)
    inverses = []
    for alike in np.array_split(touched.argsort(), 4):
        kept = order[alike, : touched[alike].max(initial=0)]
        block = alike[:, None, None], kept[:, :, None], kept[:, None, :]
        inverses.append((block, np.linalg.inv(precision[block])))
    diagonal = np.arange(len(prior))
    precision[:, diagonal, diagonal] = 1 / prior
    for block, inverse in inverses:
        precision[block] = inverse
    return precision


def _refitted(answers: Answers, cavity: Normal) -> Sites:
    """Match the moments of each answer's likelihood times its cavity.

    A part mark counts as several trials, that share of them right.
    """
    mean = answers.easiness + answers.slope * cavity.mean
    variance = answers.slope**2 * cavity.variance
    scale = np.sqrt(1 + variance)
    z = _SIGNS * (mean / scale)
    gradient = np.sqrt(2 / np.pi) / erfcx(z * -np.sqrt(0.5))  # phi / Phi, safe in the tails
    curvature = gradient * (gradient + z) / (1 + variance)
    weight = answers.trials * (0.5 + _SIGNS * (answers.share - 0.5)) / (1 - variance * curvature)
    precision, pull = weight * curvature, weight * gradient
    precision = precision[0] + precision[1]
    return Sites(precision, (pull[0] - pull[1]) / scale + mean * precision)
