"""A fitted diagnosis model: scoring students with it, saving it and loading it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from skillmine.core.arrays import Floats
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.core.rules import Rule
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
from skillmine.models.diagnosis.estimation import Estimate
from skillmine.models.diagnosis.patterns import Patterns
from skillmine.models.diagnosis.rules import Layout, group_of_subset
from skillmine.models.diagnosis.shares import share_moments

MOST_SKILLS = 12
MOST_CHANCES = 2**23  # steps x profiles


@dataclass(frozen=True, eq=False)
class Diagnosis:
    layout: Layout  # with a group for each subset of a step's skills
    scale: MarkScale
    rates: Floats
    proportions: Floats  # by profile of the layout
    powers: Floats  # by step: its likelihood is raised to this

    mastery_scale = MasteryScale.MASTERED
    uses_every_attempt = False

    @classmethod
    def of(cls, fit: Estimate, scale: MarkScale, powers: Floats) -> Self:
        own = fit.model.layout
        rates = [
            fit.point.rates[own.groups(step)][group_of_subset(*kind)]
            for step, kind in enumerate(own.kinds)
        ]
        layout = Layout(own.q, [Rule.MIXED] * len(own.q), own.steps, own.prerequisites)
        proportions = fit.model.profile_proportions(fit.point)
        return cls(layout, scale, np.concatenate(rates), proportions, powers)

    def parameters(self) -> dict[str, Any]:
        return {
            "q": self.layout.q.astype(int),
            "cuts": self.scale.cuts,
            "worth": self.scale.worth,
            "rates": self.rates,
            "proportions": self.proportions,
            "powers": self.powers,
        }

    @cached_property
    def chance(self) -> Floats:
        """The step x profile chances of passing."""
        return self.rates[self.layout.group_of_profile()]

    def posteriors(self, patterns: Patterns) -> Iterator[tuple[slice, Floats]]:
        return patterns.posteriors(self.chance, self.proportions, self.powers)

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        patterns = Patterns.of(responses, self.scale)
        expected = share_moments(self.chance, self.scale)[0].T
        mastery, predicted = [], []
        for _, posterior in self.posteriors(patterns):
            mastery.append(posterior.T @ self.layout.profiles)
            if predict:
                predicted.append((posterior.T @ expected).astype(np.float32))
        return Scores(
            np.vstack(mastery).clip(0, 1)[patterns.of_student],
            np.vstack(predicted)[patterns.of_student] if predict else None,
        )


def load(saved: SavedModel) -> Diagnosis:
    scale, skills = saved.mark_scale(), len(saved.skills)
    if not 0 < skills <= MOST_SKILLS or not 0 < int(scale.steps.sum()) << skills <= MOST_CHANCES:
        raise damaged("it has an impossible number of skills or items")
    q = saved.ints("q", (len(saved.items), skills), 0, 1).astype(bool)
    if not q.any(axis=1).all():
        raise damaged("'q' has an item with no skill")
    layout = Layout(q, [Rule.MIXED] * len(q), scale.steps, saved.prerequisites)
    rates = saved.floats("rates", layout.step_of_group.shape, 1e-12, 1 - 1e-12)
    proportions = saved.floats("proportions", (len(layout.profiles),), 1e-300, 1)
    if abs(proportions.sum() - 1) > 1e-3:
        raise damaged("'proportions' do not add up to 1")
    powers: Floats = np.ones(len(layout.kinds))
    if "powers" in saved.parameters:  # format 1 has none
        powers = saved.floats("powers", powers.shape, 0, 1)
    return Diagnosis(layout, scale, rates, proportions, powers)
