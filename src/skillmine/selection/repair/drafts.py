"""A person's Q-matrix on its way to being repaired, and the sampler's two views of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from skillmine.core.alignment import matching_order
from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.gain import Gain
from skillmine.core.thresholds import CONVINCING
from skillmine.models.binary import describe as binary
from skillmine.models.probit import describe as probit
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import Chain
from skillmine.models.sampling.posterior import Posterior
from skillmine.models.sampling.rows import to_cells, to_masks
from skillmine.selection.candidates import Candidate, Effort, best_of, new_chain, run_all
from skillmine.selection.fitter import HOPELESS
from skillmine.selection.repair.prior import CopyPrior

UNSAID = -1
# Standard errors for changing the list of skills; more than elsewhere, since the best of several
# tries is judged.
SKILL_CHANGE_BAR = 3.0


class Draft(NamedTuple):
    cells: Ints  # (items, skills) 1, 0 or UNSAID
    locked: Bools  # (items, skills)
    names: tuple[str, ...]

    def unused_name(self, wanted: str) -> str:
        names = (wanted, *(f"{wanted} {number}" for number in range(2, len(self.names) + 2)))
        return next(name for name in names if name not in self.names)


class Proposal(NamedTuple):
    change: str  # add, drop, split, merge or new skill
    items: tuple[int, ...]
    skills: tuple[str, ...]  # the skill changed; for a split its offshoot too, for a merge both
    probability: float
    gain: Gain
    applied: bool
    evidence: str


@dataclass(frozen=True, eq=False)
class Fitted:
    draft: Draft
    fit: Candidate

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior.of(list(self.fit.runs), align=False)

    def correlations(self, answers: Answers) -> Floats:
        if self.fit.model == "binary":
            return binary.describe(self.posterior, answers, 1).correlations
        return probit.describe(self.posterior, answers).correlations


class Sampler:
    """Fits drafts to one set of answers."""

    def __init__(self, answers: Answers, rng: np.random.Generator):
        self.answers, self.rng, self.effort = answers, rng, Effort.of(answers)

    def as_written(self, draft: Draft, model: str) -> Fitted:
        """Hold every cell that the draft states."""
        held = draft._replace(locked=draft.locked | (draft.cells != UNSAID))
        return self.run(draft, model, self._chains(held, model, 2))

    def revised(self, draft: Draft, model: str) -> Fitted:
        """Take the draft as a prior, so that any cell that is not locked may move."""
        return self.run(draft, model, self._best_starts(draft, model, 2))

    def revised_as_each(self, draft: Draft, kinds: tuple[str, ...]) -> dict[str, Fitted]:
        """Revise the draft with each kind of skill, leaving out one that trails hopelessly."""
        revisions = {kinds[0]: self.revised(draft, kinds[0])}
        kept = 2 * (self.effort.trial // 6)
        for kind in kinds[1:]:
            starts = self._best_starts(draft, kind, 2)
            trials = run_all(self.answers, starts, self.effort.trial - kept, kept)
            if not revisions[kinds[0]].fit.beats(Candidate.of(kind, trials), HOPELESS):
                chains = [trial.chain for trial in trials]
                runs = run_all(self.answers, chains, 0, self.effort.comparing)
                revisions[kind] = Fitted(draft, Candidate.of(kind, runs))
        return revisions

    def settled(self, revision: Fitted) -> Fitted:
        """Run a revision for longer and with more chains, so that its probabilities are firm."""
        draft, model = revision.draft, revision.fit.model
        chains = [self._named_rightly(draft, model, run.chain) for run in revision.fit.runs]
        chains += self._best_starts(draft, model, self.effort.chains - len(chains))
        runs = run_all(self.answers, chains, self.effort.trial, self.effort.final)
        return Fitted(draft, Candidate.of(model, runs))

    def run(self, draft: Draft, model: str, chains: list[Chain]) -> Fitted:
        runs = run_all(self.answers, chains, self.effort.trial, self.effort.comparing)
        return Fitted(draft, Candidate.of(model, runs))

    def chain(self, draft: Draft, model: str, start: Bools) -> Chain:
        prior = CopyPrior.of(draft.cells, draft.locked)
        return new_chain(self.answers, model, to_masks(start), prior, self.rng.spawn(1)[0])

    def _best_starts(self, draft: Draft, model: str, number: int) -> list[Chain]:
        """A binary chain can lock onto the wrong reading of a skill, so try some spare ones."""
        if model != "binary" or number < 1:
            return self._chains(draft, model, number)
        chains = self._chains(draft, model, number * self.effort.starts)
        chains = best_of(self.answers, chains, self.effort.trial, number)
        return [self._named_rightly(draft, model, chain) for chain in chains]

    def _named_rightly(self, draft: Draft, model: str, chain: Chain) -> Chain:
        """Two skills can trade places early on, and single moves never trade them back."""
        cells = to_cells(chain.rows, chain.skills) == 1
        renamed = cells[:, matching_order(draft.cells == 1, cells)]
        closer = (renamed & (draft.cells == 1)).sum() > (cells & (draft.cells == 1)).sum()
        if closer and (renamed == cells)[draft.locked].all():
            return self.chain(draft, model, renamed)
        return chain

    def _chains(self, draft: Draft, model: str, number: int) -> list[Chain]:
        return [self.chain(draft, model, draft.cells == 1) for _ in range(number)]


def preferred(revisions: Iterable[Fitted]) -> Fitted:
    """Choose among kinds of skill; binary ones must lead convincingly.

    If skills are in truth a matter of degree, binary ones can nearly catch up by lending
    themselves to items that do not need them, which would be proposed as repairs.
    """
    binary_first = sorted(revisions, key=lambda fitted: fitted.fit.model != "binary")
    first, last = binary_first[0], binary_first[-1]
    return first if first.fit.gain_over(last.fit).exceeds(CONVINCING) else last


def chance_of_gain(gain: Gain) -> float:
    """Return the chance that a change would also predict better for new students."""
    return float(ndtr(gain.value / max(gain.standard_error, 1e-9)))
