"""The tables of `fit`, whichever way the model was estimated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skillmine.core.arrays import Bools, Floats
from skillmine.core.responses import Responses
from skillmine.models.diagnosis.goodness import Pairs
from skillmine.models.diagnosis.rules import Layout, Rule, profiles
from skillmine.tasks.engine_tables import MISKEYED

RULE_WORDS = {"dina": "needs all", "dino": "needs any", "additive": "adds up", "gdina": "mixed"}

_FALSE_ALARMS = 0.05  # among all the pairs of a test
_LINK_WORTH_A_FLAG = 0.15  # in large samples, far smaller links are significant
_LEAST_GAP = 0.1  # between the success of students with none and with all of an item's skills


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitted:
    """A fitted model, on the items and skills that took part."""

    rules: Sequence[Rule]
    mastery: Floats
    profiles: Bools  # profile x skill: all of them, or a sample of the population
    proportions: Floats  # by profile
    chance: Floats  # step x profile
    profile_accuracy: float | None
    guess_and_slip: Floats  # item x (guess, slip, their standard errors)
    item_parameters: pd.DataFrame
    falling: Bools  # by item: whether one more skill ever means less success
    few_students: bool  # for the number of parameters
    overfitted: bool  # so few that the model's opinion of itself means nothing
    statistics: Mapping[str, Any]
    warnings: tuple[str, ...]
    scorer: str
    parameters: Mapping[str, Any]


def item_parameters(q: pd.DataFrame, layout: Layout, rates: Floats, errors: Floats) -> pd.DataFrame:
    """List the chance of passing each step for each group that the item's rule tells apart."""
    groups: list[str] = []
    for item, (rule, size) in zip(layout.item_of_step, layout.kinds, strict=True):
        skills = q.columns[layout.q[item]].tolist()
        if size > 1 and rule in ("dina", "dino"):
            groups += ["not all", "all"] if rule == "dina" else ["none", "any"]
        else:
            groups += [_held(skills, held) for held in profiles(size)]
    item_of_group = layout.item_of_step[layout.step_of_group]
    first_step = layout.steps.cumsum() - layout.steps
    return pd.DataFrame(
        {
            "item": q.index[item_of_group],
            "step": layout.step_of_group - first_step[item_of_group] + 1,
            "mastered": groups,
            "probability": rates,
            "standard_error": errors,
        }
    )


def profile_table(fitted: Fitted, skills: pd.Index) -> pd.DataFrame:
    names = [_held(skills.tolist(), held) for held in fitted.profiles]
    table = pd.DataFrame({"mastered": names, "proportion": fitted.proportions})
    return table.sort_values("proportion", ascending=False, kind="stable", ignore_index=True)


def skill_table(fitted: Fitted, q: pd.DataFrame, answered: Bools) -> pd.DataFrame:
    mastery = fitted.mastery[answered]
    table = {
        "items": q.sum().to_numpy(),
        "prevalence": fitted.proportions @ fitted.profiles,
        "accuracy": np.maximum(mastery, 1 - mastery).mean(axis=0),
    }
    return pd.DataFrame(table, q.columns.rename("skill"))


def skill_correlations(fitted: Fitted, skills: pd.Index) -> pd.DataFrame:
    centred = fitted.profiles - fitted.proportions @ fitted.profiles
    covariance = centred.T * fitted.proportions @ centred
    deviation = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    return pd.DataFrame(covariance / np.outer(deviation, deviation), skills.rename("skill"), skills)


def linked_pairs(pairs: Pairs, items: pd.Index) -> pd.DataFrame:
    """List the pairs whose correlation the model clearly misses, worst first."""
    table = pd.DataFrame(
        {
            "item": items[pairs.first],
            "other_item": items[pairs.second],
            "students": pairs.students.astype(int),
            "observed": pairs.observed,
            "expected": pairs.expected,
            "p_value": pairs.p_value * len(pairs.p_value),
        }
    )
    return table[table["p_value"] < _FALSE_ALARMS].sort_values("p_value", ignore_index=True)


def item_table(
    responses: Responses, q: pd.DataFrame, fitted: Fitted, pairs: Pairs, miskeyed: Bools
) -> pd.DataFrame:
    """Describe every item of `responses`, of which those in `q` were fitted."""
    own = pd.DataFrame(fitted.guess_and_slip, q.index, ["guess", "slip", "guess_se", "slip_se"])
    squares = pd.Series(np.tile((pairs.observed - pairs.expected) ** 2, 2))
    of_item = q.index[np.r_[pairs.first, pairs.second]]
    p_values = pd.Series(np.tile(pairs.p_value, 2)).groupby(of_item)
    own["srmsr"] = squares.groupby(of_item).mean() ** 0.5
    own["fit_p"] = (p_values.min() * p_values.size()).clip(upper=1)
    rules = pd.Series([RULE_WORDS[rule] for rule in fitted.rules], q.index)

    table = pd.DataFrame(
        {
            "answers": responses.answers_per_item(),
            "success_rate": responses.success_rate(),
            "certainty": np.nan,
            "rule": rules.where(q.sum(axis=1) > 1, "one skill").reindex(
                responses.items, fill_value=""
            ),
            "flag": "",
        },
        responses.items,
    ).join(own)
    flags: dict[str, Any] = {
        "nobody answered": table["answers"] == 0,
        MISKEYED: miskeyed,
        "has no skill in Q": table["rule"] == "",
        "everyone got it right": table["success_rate"] == 1,
        "nobody got it right": table["success_rate"] == 0,
        "says little about its skills": 1 - table["slip"] - table["guess"] < _LEAST_GAP,
        "more skills can mean less success": table.index.isin(q.index[fitted.falling]),
        "tied to another question": table.index.isin(_tied(linked_pairs(pairs, q.index))),
    }
    return table.assign(flag=np.select(list(flags.values()), np.array(list(flags)), ""))


def _tied(links: pd.DataFrame) -> list[str]:
    """Return the items that are each other's strongest link, from pairs listed worst first.

    One ill-fitting item is linked to many, and those should not all be blamed for it.
    """
    links = links[links["observed"] - links["expected"] > _LINK_WORTH_A_FLAG]
    ends = links[["item", "other_item"]].to_numpy()
    met_before = pd.Index(ends.ravel()).duplicated().reshape(-1, 2)
    return list(ends[~met_before.any(axis=1)].ravel())


def _held(skills: list[str], held: Bools) -> str:
    return " + ".join(skill for skill, has in zip(skills, held, strict=True) if has) or "none"
