"""The maps of a log side by side, with the baselines."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from skillmine.core.arrays import Floats
from skillmine.core.gain import Gain, paired_gain
from skillmine.models.afm.comparison import Assessment, Model, assess
from skillmine.models.afm.fitting import Spreads
from skillmine.models.afm.log import Log, SkillMap
from skillmine.models.afm.study import Study

GIVEN, SEARCHED, DISCOVERED = "given", "searched", "discovered"
ONE_SKILL, SKILL_PER_ITEM = "one skill", "skill per item"


class Comparison(NamedTuple):
    table: pd.DataFrame
    over_one_skill: Gain  # of the recommended map, on students who did not shape it
    over_nothing: Gain  # of the better of those two, over a model in which students do not differ


def compare(
    log: Log,
    items: pd.Index,
    study: Study,
    maps: dict[str, SkillMap],
    spreads: Spreads,
    folds: int,
    rng: Generator,
) -> Comparison:
    models: dict[str, Model] = {name: (each, spreads) for name, each in maps.items()}

    def add(name: str, model: Model) -> str:
        while name in models:  # a map in the log may be called anything
            name += " (skillmine)"
        models[name] = model
        return name

    chosen = study.origin
    if chosen is None:
        chosen = add(DISCOVERED, (study.start, spreads))
    elif study.found and study.found.steps:
        searched = add(SEARCHED, (study.found.skill_map, spreads))
        chosen = searched if study.changed else chosen
    single = add(ONE_SKILL, (SkillMap.one_skill(log.items), spreads))
    # Here a skill's easiness is already the item's own.
    add(SKILL_PER_ITEM, (SkillMap.skill_per_item(items), spreads._replace(difficulty=0.0)))
    nothing = SkillMap.no_skills(log.items), spreads._replace(ability=0.0, aptitude=0.0)

    *assessed, of_nothing = assess(log, [*models.values(), nothing], folds, rng)
    by_name = dict(zip(models, assessed, strict=True))
    # A map that the search shaped is judged only on the students set aside. They are few, so what
    # the starting map shows on everyone counts too.
    start = by_name[single if study.origin is None else study.origin]
    tests = [[each.by_student for each in (start, by_name[single], of_nothing)]]
    if study.parts and (study.changed or study.origin is None):
        tests.append(study.scores_set_aside([models[chosen], models[single], nothing]))
    table = pd.DataFrame(
        {"model": list(models), "skills": [each.skills for each, _ in models.values()]}
        | _columns(assessed, log)
        | {"chosen": [name == chosen for name in models]}
    )
    over_one_skill = [paired_gain(skills, one) for skills, one, _ in tests]
    over_nothing = [paired_gain(each, none) for *others, none in tests for each in others]
    return Comparison(table, _surest(over_one_skill), _surest(over_nothing))


def _surest(gains: list[Gain]) -> Gain:
    return max(gains, key=lambda gain: gain.z)


def _columns(assessed: list[Assessment], log: Log) -> dict[str, Floats]:
    answers, seen = len(log.item), np.unique(log.item)
    log_likelihood = np.array([each.log_likelihood for each in assessed])
    parameters = np.array([each.parameters for each in assessed])
    columns = {
        "parameters": parameters,
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": np.log(answers) * parameters - 2 * log_likelihood,
    }
    for suffix, scores in (
        ("", [each.by_student for each in assessed]),
        ("_by_item", [each.by_item[seen] for each in assessed]),
    ):
        totals = np.array([each.sum() for each in scores])
        behind = np.array([paired_gain(scores[totals.argmax()], each) for each in scores])
        columns[f"log_loss{suffix}"] = -totals / answers
        columns[f"behind_best{suffix}"], columns[f"standard_error{suffix}"] = behind.T / answers
    return columns | {"rmse_by_item": np.array([each.rmse_by_item for each in assessed])}
