"""Mastery and predictions under saved draws of a binary model."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.random import Generator

from skillmine.core import progress
from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.errors import InputError
from skillmine.core.marks import MOST_LEVELS, MarkScale
from skillmine.core.responses import Responses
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
from skillmine.models.binary import kernels, one_student
from skillmine.models.binary.chain import NO_MASTERY
from skillmine.models.binary.profiles import Profiles
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import UNSCORED
from skillmine.models.sampling.rows import MOST_SKILLS, WIDEST_ROW, to_cells, to_masks

_FEWEST_PROFILES = 300  # to choose an item by
_APART = 10  # sweeps


@dataclass(frozen=True, eq=False)
class BinaryScorer:
    """Each draw numbers the skills in its own way; `order` maps that to the model's."""

    scale: MarkScale
    order: Ints  # (draws, skills)
    needs: Ints  # (draws, items, widest) each item's skills in ascending order, then -1
    rates: Floats  # (draws, items, steps, patterns)
    populations: list[Profiles]

    mastery_scale = MasteryScale.MASTERED
    uses_every_attempt = False

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        answers = Answers.of(responses, self.scale)
        (draws, skills), sweeps = self.order.shape, self._sweeps
        streams = answers.table(answers.each(self._keys)) @ np.ones(answers.items, dtype=np.uint64)
        profiles = np.zeros(answers.students, dtype=np.int64)
        classes = np.zeros(answers.students, dtype=np.uint8)
        mastery = np.zeros((skills, answers.students))
        predicted = np.zeros((answers.items if predict else 0, answers.students), dtype=np.float32)
        for draw, order in enumerate(self.order):
            fresh = draw == 0 or (order != self.order[draw - 1]).any()
            expected = self.scale.expected_shares(self.rates[draw]) if predict else None
            beliefs = np.zeros((skills, answers.students), dtype=np.float32)
            prior = self.populations[draw].for_kernel()
            for sweep in range(-one_student.WARM_UP if fresh else 0, sweeps):
                progress.checkpoint()
                kept = beliefs if sweep >= 0 else NO_MASTERY
                model = answers.by_item, self.rows[draw], self.rates[draw], prior
                state = profiles, classes, 0, UNSCORED, kept
                room = kernels.student_scratch(answers.students, self.rates[draw], prior)
                kernels.draw_students(0, answers.students, room, streams, *model, *state)
                if expected is not None and sweep >= 0:
                    kernels.add_expected_shares(profiles, self.rows[draw], expected, predicted)
            mastery += beliefs[order]
        predicted /= draws * sweeps
        return Scores(mastery.T / (draws * sweeps), predicted.T if predict else None)

    def believe(self, answers: Responses) -> Belief:
        item, level = answers.item, self.scale.levels(answers)

        def after(sweeps: int) -> tuple[Floats, Ints]:
            stream = self._keys[item, level].sum(keepdims=True)
            return one_student.sample(self._draws, item, level, stream, sweeps)

        def information(items: Ints) -> Floats:
            more = after(_FEWEST_PROFILES // len(self.order) + 1)[1]
            weights = np.full(more.size, 1 / more.size)
            points = over_points(mastery, weights, self._held(more), partial(shares, more))
            return points.information(items)

        shares = partial(one_student.rates_at, self.needs, self._shares)
        mastery, drawn = after(self._sweeps)
        return Belief(mastery, lambda items: shares(drawn, items).mean(1, float), information)

    def simulate(self, students: int, rng: Generator) -> Cohort:
        """Students are far-apart steps of the chain of one who has answered nothing."""
        draws, stream = len(self.order), rng.integers(2**64, size=1, dtype=np.uint64)
        nothing, sweeps = (np.empty(0, np.int32), np.empty(0, np.uint8)), -(-students // draws)
        drawn = one_student.sample(self._draws, *nothing, stream, sweeps * _APART)[1][:, ::_APART]
        steps = np.moveaxis(self.rates, 2, 0).astype(np.float32, order="C")
        chances = [
            one_student.rates_at(self.needs, each, drawn, np.arange(len(self.q))) for each in steps
        ]
        shares = drawn_shares(self.scale, np.stack(chances, axis=1), rng)
        kept = rng.permutation(drawn.size)[:students]
        return Cohort(self._held(drawn)[kept], shares[kept])

    @cached_property
    def q(self) -> Bools:
        cells = to_cells(self.rows, self.order.shape[1])
        return np.asarray(np.take_along_axis(cells, self.order[:, None], 2).mean(axis=0) >= 0.5)

    def with_item(self, needs: Bools) -> Self:
        if (size := int(needs.sum())) > WIDEST_ROW:
            raise InputError("Here an item can need at most {most} skills.", most=WIDEST_ROW)
        like, width = alike(self.q, needs), self.needs.shape[2]
        full = (1 << (self.needs[:, like] >= 0).sum(axis=2, keepdims=True)) - 1
        shares, wider = self._shares[:, like], max(size - width, 0)
        lists = np.pad(self.needs, ((0, 0), (0, 1), (0, wider)), constant_values=-1)
        lists[:, -1, :size] = np.sort(self.order[:, needs])
        rates = np.pad(np.tile(self.rates, 1 << wider), ((0, 0), (0, 1), (0, 0), (0, 0)))
        rates[:, -1] = shares[..., 0].mean()
        rates[:, -1, :, (1 << size) - 1] = np.take_along_axis(shares, full, 2).mean()
        return replace(self, scale=with_plain_item(self.scale), needs=lists, rates=rates)

    def _held(self, drawn: Ints) -> Floats:
        """Turn (draw, sweep) profiles into rows over the model's skills."""
        return 1.0 * (drawn[..., None] >> self.order[:, None] & 1).reshape(drawn.size, -1)

    @cached_property
    def rows(self) -> Ints:
        masks = np.where(self.needs < 0, 0, 1 << self.needs.clip(0).astype(np.int64))
        return np.asarray(np.bitwise_or.reduce(masks, axis=2))

    @property
    def _sweeps(self) -> int:
        # Many draws were saved for a small test, where a student's skills are least certain.
        return max(2, len(self.order) // 3)

    @cached_property
    def _keys(self) -> Ints:
        """A student's seed is the sum of their answers', so equal answers score alike anywhere."""
        return np.random.PCG64(0).random_raw((self.needs.shape[1], MOST_LEVELS))

    @cached_property
    def _shares(self) -> Floats:
        return np.array([self.scale.expected_shares(each) for each in self.rates], np.float32)

    @cached_property
    def _draws(self) -> one_student.Draws:
        priors = zip(*(each.for_kernel() for each in self.populations), strict=True)
        levels = np.array([self.scale.level_chances(each) for each in self.rates], np.float32)
        model = self.order, self.rows, self.needs, np.log(levels.clip(1e-30))
        return one_student.Draws(*model, *map(np.array, priors))


def load(saved: SavedModel) -> BinaryScorer:
    items, skills, scale = len(saved.items), len(saved.skills), saved.mark_scale()
    order = saved.ints("order", (None, skills), 0, min(skills, MOST_SKILLS) - 1)
    draws = len(order)
    needs = saved.ints("needs", (draws, items, None), -1, skills - 1)
    if (np.sort(order) != np.arange(skills)).any() or not 0 < needs.shape[2] <= WIDEST_ROW:
        raise damaged("'order' or 'needs' does not match the model's skills")
    shape = (draws, items, scale.cuts.shape[1], 1 << needs.shape[2])
    slopes = saved.floats("slopes", (draws, skills), 0, 100)
    intercepts = saved.floats("intercepts", (draws, skills), -100, 100)
    leanings: Floats = np.zeros(slopes.shape)
    if "leanings" in saved.parameters:
        leanings = saved.floats("leanings", slopes.shape, -100, 100)
    leaks: Floats = np.full(slopes.shape, 0.5)
    parents: Ints = np.zeros((draws, skills, skills), dtype=np.int64)
    if "parents" in saved.parameters:
        leaks = saved.floats("leaks", slopes.shape, 0, 1).clip(1e-4, 1 - 1e-4)
        parents = saved.ints("parents", parents.shape, 0, 1)
    return BinaryScorer(
        scale,
        order,
        needs.astype(np.int8),
        saved.floats("rates", shape, 0, 1).clip(1e-4, 1 - 1e-4),
        list(map(Profiles, np.dstack([intercepts, slopes, leanings]), leaks, to_masks(parents))),
    )
