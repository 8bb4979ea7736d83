"""Fitting the topics, and the tables that come of it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.sparse import csc_array

from skillmine.core import progress
from skillmine.core.arrays import Bools, Floats
from skillmine.core.errors import InputError
from skillmine.core.responses import Responses
from skillmine.models.hierarchical.design import MOST_EFFECTS, Design
from skillmine.models.hierarchical.fitting import fit
from skillmine.models.hierarchical.model import Model
from skillmine.models.hierarchical.standing import Standing, standing

# The items' parameters are learned from a sample of students, and then everyone is scored.
_ANSWERS_TO_FIT, _ANSWERS_FOR_EACH_ITEM = 300_000, 100


@dataclass(frozen=True, kw_only=True, eq=False)
class Topics:
    q: pd.DataFrame  # the items that somebody answered x their topics
    stacked: Responses  # from `Quizzes.stacked`
    model: Model
    several: float  # the evidence that topics add to general ability, in standard errors

    @classmethod
    def fitted(
        cls, stacked: Responses, q: pd.DataFrame, asked: Bools, marks: Floats, rng: Generator
    ) -> Self:
        design = Design.of(q.to_numpy(bool), asked)
        if len(design.kinds) > MOST_EFFECTS:
            raise InputError(
                "The limit is {most} topics, counting each quiz and each time that a topic "
                "returns, and there are {found}. Merge topics, or give fewer quizzes.",
                most=MOST_EFFECTS,
                found=len(design.kinds),
            )
        progress.announce("Learning how hard each question is")
        sample, budget = stacked, max(_ANSWERS_TO_FIT, _ANSWERS_FOR_EACH_ITEM * len(q))
        if len(stacked.share) > budget:
            size = len(stacked.students) * budget // len(stacked.share) + 1
            sample = stacked.of_students(rng.choice(len(stacked.students), size, replace=False))
        model, leave_one_out = fit(sample, design, marks)
        gain = 0.0
        if not design.q.all():
            rival = fit(sample, Design.of(np.ones((len(q), 1), bool), asked), marks)
            gain = leave_one_out - rival.leave_one_out
        # Leaving out counts each pair of answers twice, so the gain is like a chi-square.
        return cls(q=q, stacked=stacked, model=model, several=float(np.sqrt(max(gain, 0))))

    def tables(self, standard: float, class_growth: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
        """Return the students' tables. Nothing is said of one who answered nothing."""
        progress.announce("Scoring the students")
        span = None
        if class_growth is not None:
            span = class_growth[["first_quiz", "last_quiz"]].fillna(1).to_numpy(int).T - 1
        found = standing(self.model, self.stacked, standard, span)
        answered = self.stacked.answers_per_student()[:, None] > 0
        figures = {
            "mastery": found.mastery,
            "mastery-low": found.low,
            "mastery-high": found.high,
            "meets-standard": found.meets_standard,
            "above-own-level": found.above_own_level,
        }
        tables = {
            name: pd.DataFrame(
                np.where(answered, _rounded(values), np.nan), self.stacked.students, self.q.columns
            )
            for name, values in figures.items()
        }
        if class_growth is not None:
            tables["growth"] = self._growth(found, span, class_growth["standard_error"].to_numpy())
        return tables

    def _growth(self, found: Standing, span: Any, class_error: Floats) -> pd.DataFrame:
        """Give the change of those who met a topic in two of the quizzes that are linked."""
        assert found.change is not None and found.change_error is not None
        stacked, met = self.stacked, np.zeros(found.change.shape, dtype=np.int16)
        where, shape = (stacked.student, stacked.item), (len(met), len(stacked.items))
        seen = csc_array((np.ones_like(stacked.share), where), shape)
        for quiz, first in enumerate(range(0, len(stacked.items), len(self.q))):
            answered = seen[:, first : first + len(self.q)] @ self.model.design.q > 0
            met += answered & (span[0] <= quiz) & (quiz <= span[1])
        student, topic = np.nonzero(met > 1)
        error = np.hypot(found.change_error[student, topic], class_error[topic])
        return pd.DataFrame(
            {
                "student": stacked.students[student],
                "skill": self.q.columns[topic],
                "change": _rounded(found.change[student, topic]),
                "standard_error": _rounded(error),
            }
        )


def _rounded(values: Floats) -> Floats:
    return values.astype(float).round(4)
