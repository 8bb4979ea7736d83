"""Could any number of students pin down this Q-matrix?

The conditions are Gu and Xu's: those of 2021, and those for hierarchical latent attribute models.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from skillmine.core.arrays import Bools, Ints
from skillmine.core.notes import Note, Skill, phrase
from skillmine.core.prerequisites import Link, order_of

Answer = Literal["yes", "no", "undetermined"]

_MOST_MATCHINGS = 500  # choosing the spare items is a set cover, so the search must end somewhere
_OPENINGS = {
    "yes": "Yes: with enough students, the answers can pin down this Q-matrix and its model.",
    "no": "No: however many students answer, different models can fit this Q-matrix equally well.",
    "undetermined": "Undetermined: this Q-matrix meets the conditions known to be necessary, "
    "but not those known to be enough.",
}
_REASONS = {
    "own-items": "Each skill has a question of its own and at least three in all, and the other "
    "questions tell every two skills apart.",
    "two-sets": "Two separate sets of questions each give every skill a question, and the "
    "remaining questions cover every skill again.",
    "too-few-items": "Each skill needs at least three questions, but {skills} {skills:?has/have} "
    "fewer.",
    "no-own-item": "No question needs just one skill for {skills}.",
    "same-other-items": "Apart from at most one question of their own, {skills} are needed by "
    "exactly the same questions.",
    "same-items": "But {skills} are needed by exactly the same questions, so nothing says which "
    "of them is which.",
    "crowded": "Some skills share fewer questions than there are skills among them: none is left "
    "over for {skills}.",
    "no-two-sets": "No way was found to give each skill two questions, none used twice, and "
    "still have a question left over that needs it.",
    "hierarchy": "Given the prerequisites, a question counts for a skill only if none of its "
    "other skills implies that one.",
    "general-hierarchy": "These conditions are enough with the prerequisites too, though fewer "
    "questions may then do.",
}

Reason = tuple[str, tuple[str, ...]]  # a key of `_REASONS`, and the skills that it concerns


class Identifiability(NamedTuple):
    answer: Answer
    reasons: tuple[Reason, ...]
    to_add: tuple[str, ...]  # one new question for each entry, on that skill alone, gives yes

    def notes(self) -> tuple[Note, ...]:
        """Return the answer, the reasons, then any cure."""
        opening = Note("identifiable", _OPENINGS[self.answer])
        reasons = [Note(k, _REASONS[k], skills=Skill.each(skills)) for k, skills in self.reasons]
        if not self.to_add:
            return opening, *reasons
        wanted = Counter(self.to_add)
        additions = [
            phrase(
                "{count:#single-skill question} {skills:?on/for each of} {skills:20}",
                count=count,
                skills=Skill.each(skill for skill in wanted if wanted[skill] == count),
            )
            for count in sorted(set(wanted.values()))
        ]
        cure = Note("items-to-add", "To make the answer yes, add {add:|; and }.", add=additions)
        return opening, *reasons, cure


def identifiability(
    q: pd.DataFrame, *, conjunctive: bool, prerequisites: Iterable[Link] = ()
) -> Identifiability:
    """Judge an item x skill table, taking every profile that the prerequisites allow to occur.

    With `conjunctive`, the test is for strict identifiability under DINA (or its mirror image,
    DINO, given the links reversed). Otherwise it is for generic identifiability under a general
    model such as G-DINA.
    """
    needs, order = q.to_numpy() != 0, order_of(prerequisites, q.shape[1])
    needs = needs[needs.any(axis=1)]
    if conjunctive:
        answer, reasons, additions = _judge_conjunctive(needs, order, q.columns)
    else:
        answer, reasons, additions = _judge_general(needs, q.columns)
    if order.any():
        # With fewer profiles to tell apart, a skill that has links may do with fewer items.
        linked = set(q.columns[np.argwhere(order).ravel()])
        if answer == "no" and all(k != "no-own-item" and linked & {*of} for k, of in reasons):
            answer = "undetermined"
        reasons.append(("hierarchy" if conjunctive else "general-hierarchy", ()))
    return Identifiability(answer, tuple(reasons), tuple(q.columns.repeat(additions)))


def _judge_conjunctive(
    needs: Bools, order: Bools, skills: pd.Index
) -> tuple[Answer, list[Reason], Ints]:
    """Under a hierarchy, items count for their last skills, and compare by all that they imply."""
    implied = needs @ order.T
    last = needs & ~implied
    alone = last & (last.sum(axis=1, keepdims=True) == 1)
    has_own = alone.any(axis=0)
    rest = ~(alone & (alone.cumsum(axis=0) == 1)).any(axis=1)  # but each skill's first own item

    reasons = _reason("too-few-items", skills[last.sum(axis=0) < 3])
    reasons += _reason("no-own-item", skills[~has_own])
    spares = np.maximum(2 - last[rest].sum(axis=0), 0)
    for twins in _equal_columns((needs | implied)[rest]):
        if last[rest][:, twins].any():
            reasons += _reason("same-other-items", skills[twins])
        spares[twins[1:]] = np.maximum(spares[twins[1:]], 1)
    return "no" if reasons else "yes", reasons or [("own-items", ())], spares + ~has_own


def _judge_general(needs: Bools, skills: pd.Index) -> tuple[Answer, list[Reason], Ints]:
    if _two_sets_and_spares(needs):
        twins = [("same-items", tuple(skills[each])) for each in _equal_columns(needs)]
        return "yes", [("two-sets", ()), *twins], np.zeros(len(skills), dtype=int)

    reasons = _reason("too-few-items", skills[needs.sum(axis=0) < 3])
    if needs.any(axis=0).all():
        reasons += _reason("crowded", skills[_unmatched(needs, 1) > 0])
    # Up to two skills, the sufficient conditions are also necessary.
    answer: Answer = "no" if reasons or len(skills) <= 2 else "undetermined"
    return answer, reasons or [("no-two-sets", ())], _fewest_additions(needs)


def _reason(kind: str, skills: pd.Index) -> list[Reason]:
    return [(kind, tuple(skills))] if len(skills) else []


def _equal_columns(needs: Bools) -> Iterator[list[int]]:
    groups: dict[bytes, list[int]] = {}
    for skill, column in enumerate(needs.T):
        groups.setdefault(column.tobytes(), []).append(skill)
    return (group for group in groups.values() if len(group) > 1)


def _unmatched(needs: Bools, each: int | Ints) -> Ints:
    """Give every skill `each` items that need it, none twice; return each skill's shortfall."""
    slots = np.repeat(np.arange(needs.shape[1]), each)
    item = maximum_bipartite_matching(csr_array(needs.T)[slots], perm_type="column")
    return np.bincount(slots[item < 0], minlength=needs.shape[1])


def _two_sets_and_spares(needs: Bools) -> bool:
    """Look for spare items that cover all skills, while the rest match each skill twice."""
    totals = needs.sum(axis=0)
    if (totals < 3).any():
        return False
    trials: list[list[int]] = [[]]
    for _ in range(_MOST_MATCHINGS):
        if not trials:
            break
        spares = trials.pop()
        covered, rest = needs[spares].any(axis=0), np.delete(needs, spares, axis=0)
        if not _unmatched(rest, np.where(covered, 2, 3)).any():
            return True
        if not _unmatched(rest, 2).any():
            scarcest = np.where(covered, np.inf, totals).argmin()
            items = np.flatnonzero(needs[:, scarcest])
            items = items[np.unique(needs[items], axis=0, return_index=True)[1]]
            reach = needs[items][:, ~covered].sum(axis=1)
            trials += [[*spares, int(item)] for item in items[np.argsort(reach)]]
    return False


def _fewest_additions(needs: Bools) -> Ints:
    """Three items for each skill always suffice; then drop the additions that are not needed."""
    additions = _unmatched(needs, 3)
    single = np.eye(len(additions), dtype=bool)
    if additions.sum() > 20:  # each trial is a search, and so long a list is only a rough guide
        return additions
    for skill in np.repeat(np.arange(len(additions)), additions):
        fewer = additions - single[skill]
        if _two_sets_and_spares(np.vstack([needs, single.repeat(fewer, axis=0)])):
            additions = fewer
    return additions
