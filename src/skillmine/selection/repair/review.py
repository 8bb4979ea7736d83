"""The whole review of a person's Q-matrix: its skills first, then its cells."""

from dataclasses import dataclass, replace

import numpy as np

from skillmine.core import progress
from skillmine.core.arrays import Floats, Ints
from skillmine.core.findings import Verdict
from skillmine.core.thresholds import CONVINCING
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.rows import to_masks
from skillmine.selection.candidates import Candidate
from skillmine.selection.repair.cells import repair_cells
from skillmine.selection.repair.drafts import Draft, Fitted, Proposal, Sampler, preferred
from skillmine.selection.repair.extra_skills import find_extra_skill
from skillmine.selection.repair.merges import find_merges
from skillmine.selection.rivals import Rivals
from skillmine.selection.starts import Factors

SKILL_KINDS = ("binary", "continuous")
FEWEST_STUDENTS = 50  # on a typical item
MOST_SKILL_CHANGES = 4  # merges, and again extra skills; each costs several fits


@dataclass(frozen=True, eq=False)
class Review:
    given: Candidate  # the person's Q as written
    recommended: Fitted
    revision: Fitted  # where the cells were free to move; it has the recommended skills
    proposals: list[Proposal]  # strongest first
    rivals: Rivals
    simpler: Verdict | None  # 'no-structure' or 'one-ability', if that explains as much
    drifting: tuple[str, ...] = ()  # skills whose changes were held back
    better_kind: str | None = None  # a kind of skill that predicts better than the one asked for

    def certainty(self) -> Floats:
        """Return the probability of each item's recommended row."""
        rows = to_masks(self.recommended.posterior.q)
        return np.asarray((self.revision.posterior.rows == rows).mean(axis=0))


def typical_students(answers: Answers) -> int:
    seen = answers.level_counts.sum(axis=1)
    return int(np.median(seen[seen > 0]))


def review(answers: Answers, draft: Draft, model: str, rng: np.random.Generator) -> Review:
    """Judge `draft` and repair it. `model` is a kind of skill, or 'auto'."""
    sampler, rivals = Sampler(answers, rng), Rivals(answers, rng)
    kinds = SKILL_KINDS if model == "auto" else (model,)
    progress.announce("Letting the cells of your Q-matrix move")
    # The kind that was not asked for is tried too, to warn if it is the better.
    revisions = sampler.revised_as_each(draft, tuple(dict.fromkeys(kinds + SKILL_KINDS)))
    hopeful = [kind for kind in kinds if kind in revisions]
    first = preferred(revisions[kind] for kind in hopeful)
    progress.announce("Fitting your Q-matrix as written")
    as_written = {kind: sampler.as_written(draft, kind) for kind in hopeful}
    given = max(as_written.values(), key=lambda fitted: fitted.fit.score)
    leader = max((each.fit for each in revisions.values()), key=lambda fit: fit.score)
    better_kind = leader.model if leader.gain_over(first.fit).exceeds(CONVINCING) else None

    def left_alone() -> Review:
        kept = _hold(sampler, draft, draft.cells == 1, given.fit.model, given)
        return Review(given.fit, kept, first, [], rivals, rivals.verdict(given.fit))

    if typical_students(answers) < FEWEST_STUDENTS or rivals.verdict(first.fit) == "no-structure":
        return left_alone()
    revision, proposals = _mend_skills(sampler, kinds, as_written[first.fit.model], first)
    start, drifting = (revision.draft.cells == 1).astype(np.int8), tuple[str, ...]()
    progress.announce("Weighing each cell")
    revision = sampler.settled(revision)
    # Where one ability explains as much, which skill an item is put under is a matter of chance.
    if rivals.verdict(revision.fit) is None or len(revision.draft.names) == 1:
        alike = [each.skills for each in proposals if each.change == "merge" and not each.applied]
        start, cell_proposals, drifting = repair_cells(answers, revision, start, alike)
        proposals += cell_proposals
    progress.announce("Fitting the recommended Q-matrix")
    recommended = _hold(sampler, revision.draft, start, revision.fit.model, given)
    proposals.sort(key=lambda proposal: -proposal.gain.value)
    if given.fit.gain_over(recommended.fit).exceeds(CONVINCING) and draft.cells.min() >= 0:
        unapplied = [proposal._replace(applied=False) for proposal in proposals]
        return replace(left_alone(), proposals=unapplied, better_kind=better_kind)
    simpler = rivals.verdict(recommended.fit)
    return Review(
        given.fit, recommended, revision, proposals, rivals, simpler, drifting, better_kind
    )


def _mend_skills(
    sampler: Sampler, kinds: tuple[str, ...], as_written: Fitted, revision: Fitted
) -> tuple[Fitted, list[Proposal]]:
    """Merge skills and then add skills, one at a time, each judged with those before it made."""
    proposals = []
    for _ in range(MOST_SKILL_CHANGES):
        merges = find_merges(sampler, as_written, revision)
        proposals += [merge.proposal for merge in merges]
        if not merges or not merges[0].proposal.applied:
            break
        _, as_written, revision = merges[0]
    factors = Factors.of(sampler.answers, sampler.rng)
    for _ in range(MOST_SKILL_CHANGES):
        if (extra := find_extra_skill(sampler, factors, revision)) is None:
            break
        proposals.append(extra.proposal)
        # A gap in the skills can make the wrong kind of skill look the better.
        revision = preferred(sampler.revised_as_each(extra.draft, kinds).values())
    return revision, proposals


def _hold(sampler: Sampler, draft: Draft, q: Ints, model: str, given: Fitted) -> Fitted:
    """Fit `q` with every cell held, unless it is the person's own, which is fitted already."""
    if np.array_equal(given.draft.cells, q):
        return given
    return sampler.as_written(draft._replace(cells=q.astype(np.int8)), model)
