"""One model with one number of skills: its chains, and how long they run."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skillmine.core.arrays import Floats, Ints
from skillmine.core.gain import Gain, paired_gain
from skillmine.core.parallel import parallel_map
from skillmine.models.binary.chain import BinaryChain
from skillmine.models.probit.chain import ContinuousChain, TopicsChain
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import Chain, Run, Stretch, run_chain
from skillmine.models.sampling.rows import RowPrior, to_cells

_CHAINS = {"binary": BinaryChain, "continuous": ContinuousChain, "topics": TopicsChain}
MODELS = tuple(_CHAINS)
ITEMS_PER_SKILL = 2  # one item alone cannot tell its skill from its own slips and guesses
STUCK = 4.0  # standard errors behind the best chain


class Effort(NamedTuple):
    """How much to sample. More answers make each sweep dearer and the posterior sharper."""

    starts: int
    trial: int  # sweeps for each start
    comparing: int  # sweeps kept from each chain when models are compared
    chains: int
    final: int
    saved_draws: int
    sharp: bool = False  # so many answers that a start's faults show, and mend, within a trial

    @classmethod
    def of(cls, answers: Answers) -> Self:
        if answers.count > 1_000_000:
            return cls(2, 20, 16, 2, 24, 10, sharp=True)
        if answers.count > 100_000:
            return cls(4, 30, 50, 2, 100, 18)
        if answers.count > 15_000:
            return cls(4, 40, 100, 4, 200, 36)
        return cls(4, 50, 140, 4, 400, 48)


@dataclass(frozen=True, eq=False)
class Candidate:
    model: str
    skills: int
    student_scores: Floats
    runs: tuple[Run, ...] = ()  # best first
    stuck: int = 0  # chains left out for predicting clearly worse than the best

    @classmethod
    def of(cls, model: str, runs: list[Run]) -> Self:
        best = max(runs, key=lambda run: run.score)
        sound = [
            run
            for run in sorted(runs, key=lambda run: -run.score)
            if not paired_gain(best.student_scores, run.student_scores).exceeds(STUCK)
        ]
        scores = np.mean([run.student_scores for run in sound], axis=0)
        return cls(model, best.chain.skills, scores, tuple(sound), len(runs) - len(sound))

    @property
    def score(self) -> float:
        return float(self.student_scores.sum())

    def gain_over(self, other: "Candidate") -> Gain:
        return paired_gain(self.student_scores, other.student_scores)

    def beats(self, other: "Candidate", standard_errors: float) -> bool:
        return self.gain_over(other).exceeds(standard_errors)

    def uses_every_skill(self) -> bool:
        """Whether the best chain gives each skill enough items for it to be a skill."""
        items = (to_cells(self.runs[0].rows, self.skills).mean(axis=0) > 0.5).sum(axis=0)
        return self.skills == 1 or bool((items >= ITEMS_PER_SKILL).all())

    def is_climbing(self) -> bool:
        """Whether the chains predicted clearly better in the second half of their last run."""
        drift = np.mean([run.drift for run in self.runs], axis=0)
        return paired_gain(drift, np.zeros_like(drift)).exceeds(STUCK)


def new_chain(
    answers: Answers, model: str, rows: Ints, prior: RowPrior, rng: np.random.Generator
) -> Chain:
    return _CHAINS[model](answers, rows, prior, rng)


def run_all(answers: Answers, chains: list[Chain], warm_up: int, kept: int) -> list[Run]:
    return parallel_map(run_chain, answers, [Stretch(chain, warm_up, kept) for chain in chains])


def best_of(answers: Answers, chains: list[Chain], sweeps: int, wanted: int) -> list[Chain]:
    """Give each start a short trial, and return the best chains where they stopped."""
    kept = 2 * (sweeps // 6)
    runs = run_all(answers, chains, sweeps - kept, kept)
    return [run.chain for run in sorted(runs, key=lambda run: -run.score)[:wanted]]
