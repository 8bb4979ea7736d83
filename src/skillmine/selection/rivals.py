"""The two explanations without separate skills, and the verdict against them."""

from functools import cached_property

import numpy as np

from skillmine.core import progress
from skillmine.core.findings import Verdict
from skillmine.core.thresholds import SEVERAL
from skillmine.models.one_ability.chain import OneAbilityChain
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import Chain
from skillmine.models.sampling.rows import RowPrior
from skillmine.selection.candidates import Candidate, Effort, new_chain, run_all


class Rivals:
    """Answers unrelated to each other, and answers related through one ability alone."""

    def __init__(self, answers: Answers, rng: np.random.Generator):
        self._answers, self._rngs = answers, rng.spawn(4)
        self.no_structure = _no_structure(answers)

    def one_ability(self, against: Candidate) -> Candidate:
        """Return the better of flexible and plain item curves, if the plain ones could matter."""
        gain = against.gain_over(self.flexible)
        # The flexible curves pay at most about one nat for each of their two extra parameters.
        if gain.value - 2 * self._answers.by_item.steps.sum() > 5 * gain.standard_error:
            return self.flexible
        if not gain.exceeds(0) and self.flexible.beats(self.no_structure, SEVERAL):
            return self.flexible
        return max(self.flexible, self._plain, key=lambda fit: fit.score)

    def verdict(self, candidate: Candidate) -> Verdict | None:
        """Return the simplest rival that explains the answers as well, if there is one."""
        one_ability = self.one_ability(candidate)
        contenders = (candidate, one_ability)
        if not any(each.beats(self.no_structure, SEVERAL) for each in contenders):
            return "no-structure"
        if candidate.skills < 2 or not candidate.beats(one_ability, SEVERAL):
            return "one-ability"
        return None

    def is_close(self, candidate: Candidate) -> bool:
        """Whether the noise of a short run could change the verdict on `candidate`."""
        return abs(candidate.gain_over(self.one_ability(candidate)).z - SEVERAL) < 1

    @cached_property
    def flexible(self) -> Candidate:
        return self._fit([OneAbilityChain(self._answers, rng) for rng in self._rngs[:2]])

    @cached_property
    def _plain(self) -> Candidate:
        answers, varies = self._answers, self._answers.varies
        return self._fit(
            [
                new_chain(answers, "continuous", varies.astype(int), RowPrior.open(varies, 1), rng)
                for rng in self._rngs[2:]
            ]
        )

    def _fit(self, chains: list[Chain]) -> Candidate:
        progress.announce("Fitting one general ability")
        effort = Effort.of(self._answers)
        runs = run_all(self._answers, chains, effort.trial, effort.comparing)
        return Candidate.of("one general ability", runs)


def _no_structure(answers: Answers) -> Candidate:
    """Predict each answer from the other students' answers to the same item."""
    counts, levels = answers.level_counts, answers.by_item.steps[:, None] + 1
    others = np.maximum(counts.sum(axis=1, keepdims=True) - 1, 0)
    log_chance = np.log((np.maximum(counts - 1, 0) + 0.5) / (others + 0.5 * levels))
    log_chance[~answers.varies] = 0
    scores = answers.table(answers.each(log_chance)).sum(axis=1)
    return Candidate("no structure", 0, np.asarray(scores, dtype=float))
