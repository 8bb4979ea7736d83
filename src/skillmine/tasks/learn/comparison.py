"""The maps of a log side by side, with the baselines."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import log_ndtr, ndtri_exp

from skillmine.core.arrays import Floats
from skillmine.core.gain import paired_gain
from skillmine.core.notes import phrase
from skillmine.core.parallel import parallel_map
from skillmine.models.afm.cross_validation import (
    Candidate,
    Validation,
    cross_validate,
    held_out_log_likelihoods,
)
from skillmine.models.afm.fitting import PriorSds
from skillmine.models.afm.log import Log, SkillMap
from skillmine.models.afm.recommendation import Recommendation


class OwnMap(StrEnum):
    """The maps that are not named by the log."""

    GIVEN = "given"
    SEARCHED = "searched"
    DISCOVERED = "discovered"
    ONE_SKILL = "one skill"
    SKILL_PER_ITEM = "skill per item"


class Comparison(NamedTuple):
    table: pd.DataFrame
    # In standard errors, on students who did not shape the recommended map
    over_one_skill: float
    over_nothing: float  # the lead of it or of one skill, over a model in which nobody differs


def compare(
    log: Log,
    items: pd.Index,
    outcome: Recommendation,
    maps: dict[str, SkillMap],
    prior_sds: PriorSds,
    folds: int,
    rng: Generator,
) -> Comparison:
    candidates: dict[str, Candidate] = {name: (each, prior_sds) for name, each in maps.items()}

    def add(name: str, skill_map: SkillMap, **sds: float) -> str:
        while name in candidates:  # a map in the log may be called anything
            name += " (skillmine)"
        candidates[name] = skill_map, prior_sds._replace(**sds)
        return name

    chosen = outcome.origin or add(OwnMap.DISCOVERED, outcome.start)
    if outcome.found and outcome.steps:
        searched = add(OwnMap.SEARCHED, outcome.found.skill_map)
        chosen = searched if outcome.changed else chosen
    single = add(OwnMap.ONE_SKILL, SkillMap.one_skill(log.items))
    # Here a skill's easiness is already the item's own.
    add(OwnMap.SKILL_PER_ITEM, SkillMap.skill_per_item(items), difficulty=0.0)
    nothing = SkillMap.no_skills(log.items), prior_sds._replace(ability=0.0, aptitude=0.0)

    *validated, of_nothing = cross_validate(log, [*candidates.values(), nothing], folds, rng)
    by_name = dict(zip(candidates, validated, strict=True))
    # A map that the search shaped is judged only on the students set aside. They are few, so what
    # the starting map shows on everyone counts too.
    start = by_name[outcome.origin or single]
    tests = [[each.by_student for each in (start, by_name[single], of_nothing)]]
    if outcome.parts and chosen != outcome.origin:
        rivals = candidates[chosen], candidates[single], nothing
        tests.append(parallel_map(held_out_log_likelihoods, outcome.parts, rivals))
    table = pd.DataFrame(
        {
            "model": [phrase("{name}", name=name) for name in candidates],
            "skills": [each.skills for each, _ in candidates.values()],
            **_columns(validated, log),
            "chosen": [name == chosen for name in candidates],
        }
    )
    return Comparison(
        table,
        best_of([paired_gain(skills, one).z for skills, one, _ in tests if skills is not one]),
        best_of([paired_gain(each, none).z for *others, none in tests for each in others]),
    )


def best_of(z: Collection[float]) -> float:
    """Return the largest of several tests' standard errors, with Bonferroni's correction."""
    if not len(z):
        return 0.0
    return float(-ndtri_exp(min(log_ndtr(-max(z)) + np.log(len(z)), np.log(0.5))))


def _columns(validated: list[Validation], log: Log) -> dict[str, Floats]:
    answers, seen = len(log.item), np.unique(log.item)
    log_likelihood = np.array([each.log_likelihood for each in validated])
    parameters = np.array([each.parameters for each in validated])
    columns = {
        "parameters": parameters,
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": np.log(answers) * parameters - 2 * log_likelihood,
    }
    for suffix, scores in (
        ("", [each.by_student for each in validated]),
        ("_by_item", [each.by_item[seen] for each in validated]),
    ):
        totals = np.array([each.sum() for each in scores])
        behind = np.array([paired_gain(scores[totals.argmax()], each) for each in scores])
        columns[f"log_loss{suffix}"] = -totals / answers
        columns[f"behind_best{suffix}"], columns[f"standard_error{suffix}"] = behind.T / answers
    return columns | {"rmse_by_item": np.array([each.rmse_by_item for each in validated])}
