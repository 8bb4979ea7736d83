"""What the rest of the test says about the students who answered one item.

That can judge any row for the item, with no further sampling. A row is judged as a claim that each
of its skills matters. A model that may give a skill no weight at all predicts as well with a wrong
cell as without, so it could never show a gain from a drop.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.models.sampling.answers import Answers

RIDGE = 0.25  # the precision of a weak normal prior on each parameter


class Contrast(NamedTuple):
    """The share of marks earned without and with a skill, by students alike on some others."""

    without: float
    having: float
    others_held: float = 1.0  # the share of the other skills that these students have
    students: float = np.inf  # the expected number in the smaller of the two groups


class RowEvidence(ABC):
    """The evidence on one item. A row is a mask over `skills`, the only ones in question."""

    def __init__(self, answers: Answers, item: int, skills: Ints):
        span = slice(*answers.by_item.start[item : item + 2])
        self.item, self.skills = item, skills
        self.students = answers.by_item.student[span]
        self.level = answers.by_item.level[span]
        level, steps = self.level[:, None], np.arange(answers.by_item.steps[item])
        self.passed, self.failed = level > steps, level == steps  # (answers, steps)
        self.worth = answers.scale.worth[item, : len(steps) + 1]

    @abstractmethod
    def scores(self, row: Bools) -> Floats:
        """Return each answer's log probability under `row`, as if it had not been fitted."""

    @abstractmethod
    def contrast(self, row: Bools, place: int, *, where_it_shows: bool = False) -> Contrast:
        """Estimate freely what the skill at `place` adds to the row's other skills.

        With `where_it_shows`, students with fewer of those stand in if the usual ones show nothing.
        """

    def _share(self, passing: Floats) -> float:
        return float(self.worth[0] + np.cumprod(passing) @ np.diff(self.worth))


def optimism(slopes: Floats) -> Floats:
    """Return what each answer's score owes to its own pull on the parameters, to first order."""
    information = slopes.T @ slopes + RIDGE * np.eye(slopes.shape[1])
    return np.asarray((slopes @ np.linalg.inv(information) * slopes).sum(axis=1))
