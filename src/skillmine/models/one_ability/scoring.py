"""Mastery and predictions under saved curves over one ability."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from skillmine.core.arrays import Bools, Floats
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
from skillmine.models.beliefs import Belief, Cohort, drawn_shares, over_points, with_plain_item
from skillmine.models.sampling.answers import Answers


@dataclass(frozen=True, eq=False)
class OneAbilityScorer:
    scale: MarkScale
    ability: Floats  # (points,) on the standard normal scale
    pass_chances: Floats  # (items, steps, points)

    mastery_scale = MasteryScale.ABOVE_AVERAGE
    uses_every_attempt = False

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        belief = self.belief(Answers.of(responses, self.scale))
        predicted = belief @ self._shares.T if predict else None
        mean = belief @ self.ability[:, None]
        error = np.sqrt(np.maximum(belief @ self.ability[:, None] ** 2 - mean**2, 0))
        mastery = belief[:, self.ability > 0].sum(axis=1, keepdims=True)
        return Scores(mastery, predicted, mean, error)

    def belief(self, answers: Answers) -> Floats:
        """Return each student's posterior over the points of ability."""
        log_belief = np.tile(-0.5 * self.ability**2, (answers.students, 1))
        for level in range(self._log_levels.shape[1]):
            at_level = answers.table((answers.by_item.level == level).astype(np.float32))
            log_belief += at_level @ self._log_levels[:, level]
        return np.asarray(softmax(log_belief, axis=1))

    def believe(self, answers: Responses) -> Belief:
        evidence = self._log_levels[answers.item, self.scale.levels(answers)].sum(axis=0)
        belief, level = softmax(evidence - 0.5 * self.ability**2), self.ability[:, None]
        return over_points(belief @ (level > 0), belief, level, self._shares.__getitem__)

    def simulate(self, students: int, rng: Generator) -> Cohort:
        drawn = rng.choice(len(self.ability), students, p=softmax(-0.5 * self.ability**2))
        shares = drawn_shares(self.scale, self.pass_chances[..., drawn], rng)
        return Cohort(1.0 * (self.ability[drawn, None] > 0), shares)

    @property
    def q(self) -> Bools:
        return np.ones((len(self.pass_chances), 1), dtype=bool)

    def with_item(self, needs: Bools) -> Self:
        typical = np.broadcast_to(self._shares.mean(axis=0), self.pass_chances[:1].shape)
        chances = np.concatenate([self.pass_chances, typical])
        return replace(self, scale=with_plain_item(self.scale), pass_chances=chances)

    @cached_property
    def _shares(self) -> Floats:
        return self.scale.expected_shares(self.pass_chances)

    @cached_property
    def _log_levels(self) -> Floats:
        return np.log(self.scale.level_chances(self.pass_chances) + 1e-9).astype(np.float32)

    def parameters(self) -> dict[str, Any]:
        return {
            "cuts": self.scale.cuts,
            "worth": self.scale.worth,
            "ability": self.ability,
            "pass_chances": self.pass_chances.round(4).clip(1e-4, 1 - 1e-4),
        }


def load(saved: SavedModel) -> OneAbilityScorer:
    scale, ability = saved.mark_scale(), saved.floats("ability", (None,), -10, 10)
    if len(saved.skills) != 1 or not len(ability):
        raise damaged("a model of one ability must have one skill and a scale for it")
    chances = saved.floats("pass_chances", (*scale.cuts.shape, len(ability)), 0, 1)
    return OneAbilityScorer(scale, ability, chances)
