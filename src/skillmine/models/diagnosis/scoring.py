"""A fitted diagnosis model: scoring students with it, saving it and loading it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skillmine.core.arrays import Bools, Floats
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.core.rules import Rule
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
from skillmine.models.diagnosis.estimation import Estimate
from skillmine.models.diagnosis.patterns import Patterns
from skillmine.models.diagnosis.rules import Layout, group_of_subset, profiles
from skillmine.models.diagnosis.shares import share_moments

MOST_SKILLS = 12
MOST_CHANCES = 2**23  # steps x profiles


@dataclass(frozen=True, eq=False)
class Diagnosis:
    q: Bools
    scale: MarkScale
    rates: Floats  # for each step in turn, the chance of passing with each subset of its skills
    proportions: Floats  # by profile

    mastery_scale = MasteryScale.MASTERED
    uses_every_attempt = False

    @classmethod
    def of(cls, fit: Estimate, scale: MarkScale) -> Self:
        layout = fit.model.layout
        rates = [
            fit.point.rates[layout.groups(step)][group_of_subset(*kind)]
            for step, kind in enumerate(layout.kinds)
        ]
        return cls(layout.q, scale, np.concatenate(rates), fit.model.profile_proportions(fit.point))

    def parameters(self) -> dict[str, Any]:
        return {
            "q": self.q.astype(int),
            "cuts": self.scale.cuts,
            "worth": self.scale.worth,
            "rates": self.rates,
            "proportions": self.proportions,
        }

    def chance(self) -> Floats:
        """Return the step x profile chances of passing."""
        layout = Layout(self.q, [Rule.MIXED] * len(self.q), self.scale.steps)
        return self.rates[layout.group_of_profile()]

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        return self.classify(Patterns.of(responses, self.scale), predict=predict)[0]

    def classify(self, patterns: Patterns, *, predict: bool = False) -> tuple[Scores, float]:
        """Return the scores, and the mean chance that a student's likeliest profile is right."""
        chance, held = self.chance(), profiles(self.q.shape[1]).astype(float)
        expected = share_moments(chance, self.scale)[0].T
        mastery, predicted, right = [], [], 0.0
        for rows, posterior in patterns.posteriors(chance, self.proportions):
            mastery.append(posterior.T @ held)
            right += patterns.weight[rows] @ posterior.max(axis=0)
            if predict:
                predicted.append((posterior.T @ expected).astype(np.float32))
        scores = Scores(
            np.vstack(mastery).clip(0, 1)[patterns.of_student],
            np.vstack(predicted)[patterns.of_student] if predict else None,
        )
        return scores, right / max(patterns.students, 1)


def load(saved: SavedModel) -> Diagnosis:
    scale, skills = saved.mark_scale(), len(saved.skills)
    if not 0 < skills <= MOST_SKILLS or not 0 < int(scale.steps.sum()) << skills <= MOST_CHANCES:
        raise damaged("it has an impossible number of skills or items")
    q = saved.ints("q", (len(saved.items), skills), 0, 1).astype(bool)
    if not q.any(axis=1).all():
        raise damaged("'q' has an item with no skill")
    rates = saved.floats("rates", (int(scale.steps @ 2 ** q.sum(axis=1)),), 1e-12, 1 - 1e-12)
    proportions = saved.floats("proportions", (2**skills,), 1e-300, 1)
    if abs(proportions.sum() - 1) > 1e-3:
        raise damaged("'proportions' do not add up to 1")
    return Diagnosis(q, scale, rates, proportions)
