"""A Markov chain over Q and its model, and what a run of it records."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from skillmine.core import progress
from skillmine.core.arrays import Floats, Ints
from skillmine.core.gain import Gain, paired_gain
from skillmine.models.sampling.answers import Answers

Draw = TypeVar("Draw")
UNSCORED = np.empty(0, dtype=np.float32)

_DRAWS = 24  # kept from a run
_MOST_ANSWER_SCORES = 100_000


class Sweeper(NamedTuple):
    # Redraws everything once. Unless it is empty, the argument gains for each answer, in item
    # order, an estimate of 1 / p(answer | all other answers).
    sweep: Callable[[Floats], None]
    # How far those estimates flatter each student's score, given a number of folds
    optimism: Callable[[int], Floats | float] = lambda folds: 0.0


class Chain(ABC, Generic[Draw]):
    """A sampler's state. It holds nothing for each answer, so that it is cheap to copy and send."""

    rows: Ints  # (items,) bit masks
    skills: int

    @abstractmethod
    def resume(self, answers: Answers) -> Sweeper:
        """Make ready to sweep over these answers."""

    def shown_rows(self) -> Ints:
        """Return the rows in the form that is reported, where several forms are equivalent."""
        return self.rows

    def implied(self, order: Ints, q: Ints) -> Ints:
        """Add to `q`, over the skills in this order, whatever its cells require in turn."""
        return q

    @abstractmethod
    def draw(self) -> Draw:
        """Return a copy of the parameters."""


class LeaveOneOut(NamedTuple):
    """Leave-one-out scores: the log probability of each answer, given all the others."""

    students: Floats  # summed for each student
    answers: Floats  # of an even spread of single answers

    @classmethod
    def of(cls, answers: Answers, log_chance: Floats) -> Self:
        if not answers.varies.all():  # on these, models would differ only by their priors
            log_chance = log_chance * np.repeat(answers.varies, np.diff(answers.by_item.start))
        stride = 1 + answers.count // _MOST_ANSWER_SCORES
        totals = answers.table(log_chance) @ np.ones(answers.items, dtype=log_chance.dtype)
        return cls(totals.astype(float), log_chance[::stride].astype(np.float32))

    @property
    def total(self) -> float:
        return float(self.students.sum())

    def gain_over(self, other: "LeaveOneOut") -> Gain:
        return paired_gain(self.students, other.students)


@dataclass(frozen=True, eq=False)
class Run(Generic[Draw]):
    """A chain after a stretch of sweeps, with the record of that stretch."""

    chain: Chain[Draw]
    rows: Ints  # (sweeps, items)
    draws: list[Draw]
    scores: LeaveOneOut
    drift: Floats  # each student's score in the second half of the run, less that in the first


class Stretch(NamedTuple):
    chain: Chain[Any]
    warm_up: int
    kept: int  # sweeps, rounded down to an even number


def run_chain(answers: Answers, stretch: Stretch) -> Run[Any]:
    """Continue a copy of the chain, so that a repeated call gives the same run."""
    chain = deepcopy(stretch.chain)
    sweep, optimism = chain.resume(answers)
    for _ in range(stretch.warm_up):
        progress.checkpoint()
        sweep(UNSCORED)
    half = stretch.kept // 2
    inverse_chance = np.zeros((2, answers.count), dtype=np.float32)
    rows = np.empty((2 * half, answers.items), dtype=np.int64)
    draws = []
    for number in range(2 * half):
        progress.checkpoint()
        sweep(inverse_chance[number // half])
        rows[number] = chain.shown_rows()
        if number % max(1, stretch.kept // _DRAWS) == 0:
            draws.append(chain.draw())
    whole = _scores(answers, inverse_chance.sum(axis=0), 2 * half)
    first, second = (_scores(answers, total, half) for total in inverse_chance)
    del inverse_chance  # `optimism` needs as much room again
    # The log of a noisy mean flatters models with more hidden variables. On real tests, where
    # chains mix slowly, that bias falls only as the root of the run's length; the halves show it.
    bias = ((first.students + second.students) / 2 - whole.students) / (np.sqrt(2) - 1)
    bias += optimism(half * 2 // 3)
    scores = LeaveOneOut(
        whole.students - bias, whole.answers - np.float32(bias.sum() / answers.count)
    )
    return Run(chain, rows, draws, scores, second.students - first.students)


def _scores(answers: Answers, total: Floats, sweeps: int) -> LeaveOneOut:
    return LeaveOneOut.of(answers, np.log(np.divide(sweeps, total, out=total), out=total))
