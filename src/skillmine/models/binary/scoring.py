"""Mastery and predictions under saved draws of a binary model."""

from dataclasses import dataclass

import numpy as np

from skillmine.core import progress
from skillmine.core.arrays import Floats, Ints
from skillmine.core.marks import MOST_LEVELS, MarkScale
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
from skillmine.models.binary import kernels
from skillmine.models.binary.chain import NO_MASTERY
from skillmine.models.binary.profiles import Profiles
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import UNSCORED
from skillmine.models.sampling.rows import MOST_SKILLS, WIDEST_ROW, to_masks

_WARM_UP = 8


@dataclass(frozen=True, eq=False)
class BinaryScorer:
    """Each draw numbers the skills in its own way; `order` maps that to the model's."""

    scale: MarkScale
    order: Ints  # (draws, skills)
    rows: Ints  # (draws, items)
    rates: Floats  # (draws, items, steps, patterns)
    populations: list[Profiles]

    mastery_scale = MasteryScale.MASTERED
    uses_every_attempt = False

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        answers = Answers.of(responses, self.scale)
        draws, skills = self.order.shape
        # Many draws were saved for a small test, where a student's skills are least certain.
        sweeps = max(2, draws // 3)
        streams, profiles = _streams(answers), np.zeros(answers.students, dtype=np.int64)
        classes = np.zeros(answers.students, dtype=np.uint8)
        mastery = np.zeros((skills, answers.students))
        predicted = np.zeros((answers.items if predict else 0, answers.students), dtype=np.float32)
        for draw, order in enumerate(self.order):
            fresh = draw == 0 or (order != self.order[draw - 1]).any()
            expected = self.scale.expected_shares(self.rates[draw]) if predict else None
            beliefs = np.zeros((skills, answers.students), dtype=np.float32)
            prior = self.populations[draw].for_kernel()
            for sweep in range(-_WARM_UP if fresh else 0, sweeps):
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


def _streams(answers: Answers) -> Ints:
    """Seed each student by their own answers, so that equal answers get equal scores anywhere."""
    keys = np.random.PCG64(0).random_raw((answers.items, MOST_LEVELS))
    return np.asarray(answers.table(answers.each(keys)) @ np.ones(answers.items, dtype=np.uint64))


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
    leaks: Floats = np.full(slopes.shape, 0.5)
    parents: Ints = np.zeros((draws, skills, skills), dtype=np.int64)
    if "parents" in saved.parameters:
        leaks = saved.floats("leaks", slopes.shape, 0, 1).clip(1e-4, 1 - 1e-4)
        parents = saved.ints("parents", parents.shape, 0, 1)
    return BinaryScorer(
        scale,
        order,
        np.bitwise_or.reduce(np.where(needs < 0, 0, 1 << needs.clip(0)), axis=2),
        saved.floats("rates", shape, 0, 1).clip(1e-4, 1 - 1e-4),
        list(map(Profiles, np.stack([intercepts, slopes], axis=2), leaks, to_masks(parents))),
    )
