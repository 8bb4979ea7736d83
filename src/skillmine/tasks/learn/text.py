"""The verdict on a log, and its doubts, in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from skillmine.core.findings import Role, Section, Verdict
from skillmine.core.words import counted, listed
from skillmine.models.afm import curves
from skillmine.models.afm.fitting import Fit
from skillmine.models.afm.log import Log
from skillmine.models.afm.search import MOST_ROUNDS
from skillmine.models.afm.study import FEWEST_STUDENTS, Study
from skillmine.tasks.learn.comparison import GIVEN, Comparison

_FEW_STUDENTS, _ENOUGH_TO_FIND_FAULTS = 50, 200
_MOST_CHANGES = 10
_THIN_SHARE = 0.25  # of the answers, in skills with too little data
_ONE_VOICE = 0.25  # of the answers, from one student
_FLAGS = {
    curves.NO_LEARNING: "No sign of learning (practice may not help, or the skill may be several)",
    curves.STILL_HARD: "Still hard when practice stops",
    curves.ALREADY_KNOWN: "Already known",
    curves.TOO_LITTLE_DATA: "Too little data to judge",
    "": "Learnt with practice",
}


def verdict_of(compared: Comparison, study: Study, skills: pd.DataFrame, students: int) -> Verdict:
    if not compared.over_nothing.exceeds(2):
        return "no-structure"
    if len(skills) < 2 or not compared.over_one_skill.exceeds(2):
        return "one-ability"
    thin = skills["answers"][skills["flag"] == curves.TOO_LITTLE_DATA].sum()
    # A discovered map has nothing to vouch for it but the answers, so it needs far more evidence.
    unproven = study.origin is None and not (
        study.found and study.found.settled and compared.over_one_skill.exceeds(5)
    )
    doubtful = unproven or students < _FEW_STUDENTS or thin > _THIN_SHARE * skills["answers"].sum()
    return "weak" if doubtful else "clear"


def headline(study: Study, verdict: Verdict, changes: pd.DataFrame) -> str:
    skills = counted(study.recommended.skills, "skill")
    name = "your map" if study.origin == GIVEN else f"the map '{study.origin}'"
    if study.origin is None:
        found = f"found {skills}" if study.recommended.skills > 1 else "fitted one general skill"
        outcome = f"With no map to start from, {found}."
    elif study.found is None or study.test is None:
        outcome = f"Fitted {name}, of {skills}, as it stands."
    elif study.changed:
        better = "better" if study.test.gain.exceeds(2) else "better, but within chance"
        outcome = (
            f"Made {counted(len(changes), 'change')} to {name}, which had "
            f"{counted(study.start.skills, 'skill')} and now has {study.recommended.skills}. For "
            f"students who played no part in the search, the new map predicts {better}."
        )
    elif len(changes):
        outcome = f"Kept {name}, of {skills}: the changes found did not hold up on new students."
    else:
        outcome = f"Kept {name}, of {skills}: no change was found that predicts better."
    return (
        outcome
        + {
            "no-structure": " This log does not show that a student's earlier answers predict "
            "their later ones, so it gives no ground for ranking students.",
            "one-ability": " This log does not show that separate skills predict better than one "
            "general skill, so do not read much into a student's differences between skills.",
            "weak": " The skills predict better than one general skill, but much is in doubt.",
            "clear": " The skills predict clearly better than one general skill.",
        }[verdict]
    )


def doubts(
    study: Study, fitted: Fit, skills: pd.DataFrame, sample: Log, search: str, students: pd.Index
) -> Iterator[str]:
    if study.parts is None and (search != "none" or study.origin is None):
        yield (
            f"The log has {counted(sample.students, 'student')}, and a search for a better map "
            f"needs {FEWEST_STUDENTS}, so none was made."
        )
    elif study.found and sample.students < _ENOUGH_TO_FIND_FAULTS:
        yield f"With {counted(sample.students, 'student')}, real faults in a map can go unnoticed."
    if study.found and not study.found.settled:
        yield (
            f"The search was still finding changes near its limit of {MOST_ROUNDS} rounds. Another "
            "seed may find others, and a second run from the new q.csv may find more."
        )
    if len(sample.item) < len(fitted.design.rows.item):
        yield (
            f"The maps were searched and compared on a random sample of {sample.students:,} "
            "students. The final model, the curves and mastery use every answer."
        )
    answers = np.bincount(fitted.design.rows.student)
    if sample.students >= FEWEST_STUDENTS and (share := answers.max() / answers.sum()) > _ONE_VOICE:
        yield (
            f"The student '{students[int(answers.argmax())]}' gave {share:.0%} of the answers, "
            "and so sways every figure. If that is a shared or test account, remove its rows."
        )
    if not fitted.converged:
        yield "The fit did not converge, so its estimates are rough."
    if not fitted.design.rows.practice.any():
        yield "No student practised a skill twice, so this log cannot show learning."
    untagged = fitted.design.skill_map.tags[fitted.design.rows.item, 0] < 0
    if untagged.any():
        yield (
            f"The map has no skill for {counted(int(untagged.sum()), 'answer')}. These count "
            "towards general ability only; the table of items flags their questions."
        )
    if len(thin := skills.index[skills["students"] < curves.FEWEST_STUDENTS]):
        yield (
            f"Fewer than {curves.FEWEST_STUDENTS} students practised {listed(thin)}, so mastery "
            "there is little more than general ability."
        )


def sections(
    study: Study, changes: pd.DataFrame, comparison: pd.DataFrame, skills: pd.DataFrame, folds: int
) -> tuple[Section, ...]:
    learning = tuple(
        f"{meaning}: {listed(names, 12)}."
        for flag, meaning in _FLAGS.items()
        if len(names := skills.index[skills["flag"] == flag])
    )
    return (
        *_search_sections(study, changes),
        _comparison_section(comparison, folds, shaped=study.origin is None or len(changes) > 0),
        Section("Learning", learning),
    )


def _search_sections(study: Study, changes: pd.DataFrame) -> Iterator[Section]:
    if not (test := study.test) or not study.found:
        return
    lines = [
        f"Log-loss on {counted(test.students, 'student')} who played no part in the search (lower "
        f"is better): {test.start_log_loss:.4f} for the given map"
    ]
    if not len(changes):
        lines[0] += f". None of the {counted(study.found.tried, 'change')} tried was confirmed."
        yield Section("The search", tuple(lines), role=Role.DETAIL)
        return
    lines[0] += (
        f" and {test.searched_log_loss:.4f} for the searched one, a gain of "
        f"{test.gain.value / test.answers:.4f} ± {test.gain.standard_error / test.answers:.4f}."
    )
    yield Section("The search", tuple(lines), role=Role.DETAIL)
    shown = changes["evidence"].iloc[:_MOST_CHANGES].tolist()
    if (more := len(changes) - _MOST_CHANGES) > 0:
        shown.append(f"And {more:,} more, in changes.csv.")
    yield Section("Changes" if study.changed else "Changes found but not made", tuple(shown))


def _comparison_section(comparison: pd.DataFrame, folds: int, *, shaped: bool) -> Section:
    def behind(suffix: str) -> list[str]:
        columns = [f"{name}{suffix}" for name in ("log_loss", "behind_best", "standard_error")]
        return [
            f"+{lag:.4f} ± {error:.4f}" if lag else f"best, {loss:.4f}"
            for loss, lag, error in comparison[columns].to_numpy()
        ]

    shown = pd.DataFrame(
        {
            "map": comparison["model"],
            "skills": comparison["skills"],
            "AIC": comparison["aic"].map("{:,.0f}".format),
            "BIC": comparison["bic"].map("{:,.0f}".format),
            "new students": behind(""),
            "new questions": behind("_by_item"),
            "": np.where(comparison["chosen"], "chosen", ""),
        }
    )
    lines = [
        f"Lower is better. AIC and BIC are of the classic model. The others are log-losses in "
        f"{folds}-fold cross-validation, with paired standard errors."
    ]
    if shaped:
        lines.append("A map that was searched or discovered on these answers is flattered here.")
    return Section("Maps compared", tuple(lines), shown, role=Role.DETAIL)
