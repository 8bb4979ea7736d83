"""`fit` with groups: each group's mastery, and bias among students with the same skills."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from skillmine.core import progress
from skillmine.core.arrays import Floats, Ints
from skillmine.core.findings import Section
from skillmine.core.marks import MarkScale
from skillmine.core.notes import Note
from skillmine.core.responses import Responses
from skillmine.items.groups import Groups, bias_notes
from skillmine.items.mantel_haenszel import bias_within
from skillmine.models.diagnosis.estimation import CLOSE, Estimate, for_searching, maximise
from skillmine.models.diagnosis.groups import GroupFit
from skillmine.models.diagnosis.patterns import Patterns

_MOST_ROUNDS = 4
_STRATA = 10


class GroupFindings(NamedTuple):
    tables: dict[str, pd.DataFrame]
    sections: tuple[Section, ...]


def compare_groups(
    fit: Estimate, responses: Responses, scale: MarkScale, groups: Groups, skills: pd.Index
) -> GroupFindings:
    """Match students on what their other answers, and their group's skills, predict for an item.

    Items found biased are then set aside as evidence of skill, and the test is made again, so
    that their bias is not blamed on the fair items that share their skills.
    """
    progress.announce("Comparing the groups")
    members = [np.flatnonzero(groups.member == at) for at in range(len(groups.names))]
    parts, group_of_answer = (
        [*map(responses.of_students, members)],
        groups.member[responses.student],
    )
    trusted, pooled = np.ones(len(responses.items), dtype=bool), fit
    for _ in range(_MOST_ROUNDS):
        expected, prevalences = np.full(len(responses.share), np.nan), []
        for at, part in enumerate(parts):
            own = GroupFit.of(pooled, part.of_answers(trusted[part.item]), scale)
            expected[group_of_answer == at] = own.expected_shares(part, scale, trusted)
            prevalences.append(own.prevalence())
        dif = bias_within(_strata(expected, responses.item), responses, groups)
        fair = ~responses.items.isin(dif.loc[dif["flag"] != "", "item"])
        if (fair == trusted).all() or fair.mean() < 0.5:  # a minority cannot be the standard
            break
        trusted, patterns = fair, Patterns.of(responses.of_answers(fair[responses.item]), scale)
        point = maximise(fit.model, for_searching(patterns, fit.model), fit.point, CLOSE).point
        pooled = fit._replace(point=point)
    mastery, errors = np.reshape(prevalences, (-1, 2, len(skills))).transpose(1, 0, 2)
    table = groups.table(skills, mastery, errors)
    return GroupFindings({"groups": table, "dif": dif}, (_section(table, dif),) if parts else ())


def _strata(expected: Floats, item: Ints) -> Ints:
    """Cut each item's predictions into bands of even width, and again into bands of even size.

    The second cut tells apart the students who surely have its skills, or surely lack them. Real
    skills come in degrees, and without it a weaker group's masters would make fair items look hard.
    """
    by_item = pd.Series(expected).groupby(item)
    lowest, highest = by_item.transform("min"), by_item.transform("max")
    places = (expected - lowest) / (highest - lowest + 1e-9), by_item.rank(pct=True) - 1e-9
    return (_STRATA * np.nan_to_num(places)).astype(int).sum(axis=0)


def _section(groups: pd.DataFrame, dif: pd.DataFrame) -> Section:
    lines = [
        Note(
            "group-mastery",
            "The share of each group with each skill, ± a standard error. A group that lacks a "
            "skill does not make its questions biased, and no student's mastery depends on their "
            "group.",
        ),
        *bias_notes(dif),
    ]
    if len(lines) == 1 and len(dif):
        lines.append(Note("no-bias", "No question is shown to be biased."))
    shown = groups[["group", "students", "skill"]].assign(
        **{
            "mastered by": [
                f"{share:.0%} ± {error:.0%}"
                for share, error in groups[["mastery", "standard_error"]].to_numpy()
            ]
        }
    )
    return Section("Groups", tuple(lines), shown)
