"""A fitted diagnosis model: scoring students with it, saving it and loading it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from skillmine.core.arrays import Bools, Floats
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.core.rules import Rule
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
from skillmine.models.beliefs import (
    Belief,
    Cohort,
    alike,
    drawn_shares,
    over_points,
    with_plain_item,
)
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
        mastery, predicted = [], []
        for _, posterior in self.posteriors(patterns):
            mastery.append(posterior.T @ self.layout.profiles)
            if predict:
                predicted.append((posterior.T @ self._shares.T).astype(np.float32))
        return Scores(
            np.vstack(mastery).clip(0, 1)[patterns.of_student],
            np.vstack(predicted)[patterns.of_student] if predict else None,
        )

    def believe(self, answers: Responses) -> Belief:
        log_belief = np.log(self.proportions)
        for item, level in zip(answers.item, self.scale.levels(answers), strict=True):
            log_belief += self._log_levels[item, level]
        belief, held = np.exp(log_belief - log_belief.max()), self.layout.profiles
        belief /= belief.sum()
        return over_points((belief @ held).clip(0, 1), belief, held, self._shares.__getitem__)

    def simulate(self, students: int, rng: Generator) -> Cohort:
        drawn = rng.choice(
            len(self.proportions), students, p=self.proportions / self.proportions.sum()
        )
        chances = np.zeros((*self.scale.cuts.shape, students))
        chances[self.scale.cuts <= 1] = self.chance[:, drawn]
        return Cohort(1.0 * self.layout.profiles[drawn], drawn_shares(self.scale, chances, rng))

    @property
    def q(self) -> Bools:
        return self.layout.q

    def with_item(self, needs: Bools) -> Self:
        q, steps = np.vstack([self.q, needs]), np.append(self.layout.steps, 1)
        lacking, having = self._shares[alike(self.q, needs)][:, [0, -1]].mean(axis=0)
        return replace(
            self,
            layout=Layout(q, [Rule.MIXED] * len(q), steps, self.layout.prerequisites),
            scale=with_plain_item(self.scale),
            rates=np.r_[self.rates, [lacking] * ((1 << int(needs.sum())) - 1), having],
            powers=np.append(self.powers, 1),
        )

    @cached_property
    def _shares(self) -> Floats:
        return share_moments(self.chance, self.scale)[0].astype(np.float32)

    @cached_property
    def _log_levels(self) -> Floats:
        """The item x level x profile log-likelihoods."""
        taken, powers = self.scale.cuts <= 1, self.powers[:, None]
        table = np.zeros((*self.scale.worth.shape, len(self.proportions)), np.float32)
        table[:, 1:][taken] = powers * np.log(self.chance)
        table = table.cumsum(axis=1)
        table[:, :-1][taken] += powers * np.log1p(-self.chance)
        return table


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
