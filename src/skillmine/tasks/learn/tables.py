"""The output of `learn` as labelled tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skillmine.core.responses import Responses, numbered
from skillmine.core.words import counted, listed
from skillmine.items.keys import looks_miskeyed
from skillmine.models.afm.fitting import Fit
from skillmine.models.afm.log import Log
from skillmine.models.afm.search import Step
from skillmine.models.afm.study import Study
from skillmine.tasks.engine_tables import MISKEYED

_CHANGE_COLUMNS = {
    "change": str, "item": str, "skill": str, "from_skill": str, "items": int, "gain": float,
    "standard_error": float, "round": int, "applied": bool, "evidence": str,
}  # fmt: skip


def changes_table(study: Study, items: pd.Index) -> pd.DataFrame:
    """List the search's changes, strongest first. Their rounds give the order they were made in."""
    steps = study.found.steps if study.found else ()
    rows = []
    for step in sorted(steps, key=lambda step: -step.trial.gain.value):
        change, gain = step.trial.change, step.trial.gain
        rows.append(
            (
                change.kind,
                items[change.items[0]] if change.is_retag else "",
                step.gains or step.loses[0],
                ", ".join(step.loses) if step.gains else "",
                len(change.items),
                *gain,
                step.round,
                study.changed,
                f"{_in_words(step, items)} Suggested by {change.suggested_by}; gains "
                f"{gain.value:.1f} ± {gain.standard_error:.1f} in log probability on "
                f"{counted(step.trial.students, 'held-out student')}.",
            )
        )
    return pd.DataFrame(rows, columns=list(_CHANGE_COLUMNS)).astype(_CHANGE_COLUMNS)


def _in_words(step: Step, items: pd.Index) -> str:
    change = step.trial.change
    named, old, new = listed(items[change.items], 12), listed(step.loses), step.gains
    return {
        "move": f"Move {named} from {old} to {new}.",
        "add": f"{named} also needs {new}.",
        "drop": f"Drop {old} from {named}.",
        "split": f"Split {new} off {old}, with {named}.",
        "merge": f"Merge {old} into {new}.",
        "new skill": f"Add the skill {new} to {named}.",
    }[change.kind]


def item_table(responses: Responses, fitted: Fit, sample: Log) -> pd.DataFrame:
    answers = responses.answers_per_item()
    flags = {
        "nobody answered": answers == 0,
        MISKEYED: looks_miskeyed(_first_attempts(responses, sample)),
        "no skill": fitted.design.skill_map.tags[:, 0] < 0,
    }
    table = pd.DataFrame(
        {
            "answers": answers,
            "success_rate": responses.success_rate(),
            "flag": np.select(list(flags.values()), list(flags), ""),
        },
        responses.items,
    )
    if fitted.spreads.difficulty:
        table["difficulty"] = np.where(answers, fitted.parameters.difficulty, np.nan)
    return table


def _first_attempts(responses: Responses, log: Log) -> Responses:
    first = np.unique(log.student.astype(np.int64) * log.items + log.item, return_index=True)[1]
    return replace(
        responses,
        students=numbered("", log.students),
        student=log.student[first],
        item=log.item[first],
        share=log.share[first],
    )


def practice_table(responses: Responses, fitted: Fit) -> pd.DataFrame:
    """Count each student's attempts at each skill, which is what their mastery rests on."""
    rows, names = fitted.design.rows, fitted.design.skill_map.names
    attempts = np.zeros((len(responses.students), len(names)), dtype=np.int32)
    attempts[rows.pair_student, rows.pair_skill] = np.bincount(rows.pair)
    return pd.DataFrame(attempts, responses.students, pd.Index(names, dtype=str), copy=False)


def statistics(study: Study, fitted: Fit, comparison: pd.DataFrame, sample: Log) -> dict[str, Any]:
    chosen, spreads = comparison[comparison["chosen"]].iloc[0], fitted.spreads
    held_out = None
    if test := study.test:
        held_out = {
            "students": test.students,
            "answers": test.answers,
            "given_log_loss": test.start_log_loss,
            "searched_log_loss": test.searched_log_loss,
            "standard_error": test.gain.standard_error / test.answers,
        }
    return {
        "students": fitted.design.students,
        "items": sample.items,
        "answers": len(fitted.design.rows.item),
        "answers_compared": len(sample.item),
        "started_from": study.origin,
        "changes": len(study.found.steps) if study.found and study.changed else 0,
        "settled": study.found.settled if study.found else None,
        "held_out": held_out,
        **{name: chosen[name] for name in ("log_likelihood", "parameters", "aic", "bic")},
        "intercept": fitted.parameters.intercept,
        "ability_sd": spreads.ability,
        "aptitude_sd": spreads.aptitude,
        "difficulty_sd": spreads.difficulty,
        "converged": fitted.converged,
    }
