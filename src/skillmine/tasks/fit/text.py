"""What `fit` says in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from skillmine.core.findings import Role, Section, Verdict
from skillmine.core.words import counted, listed
from skillmine.models.diagnosis.goodness import MOST_M2_ITEMS
from skillmine.selection.identifiability import Identifiability
from skillmine.tasks.engine_tables import comparison_section
from skillmine.tasks.fit.tables import Fitted

_MODELS = {
    "auto": "a rule for each question",
    "dina": "the DINA rule",
    "dino": "the DINO rule",
    "additive": "the additive rule",
    "gdina": "the G-DINA rule",
}
_SOUND_ACCURACY = 0.8
_MOST_SHOWN = 40
_FEWEST_STUDENTS = 20  # below this, the standard error of a comparison is itself a guess


def weaknesses(
    q: pd.DataFrame,
    students: int,
    skills: pd.DataFrame,
    identified: Identifiability,
    fitted: Fitted,
) -> list[str]:
    """Return the reasons, as clauses, to doubt a model that beat its rivals."""
    unsure = skills.index[skills["accuracy"] < _SOUND_ACCURACY]
    twins = q.columns[q.T.duplicated(keep=False)]
    few = fitted.few_students or students < _FEWEST_STUDENTS
    reasons = {
        f"more than one student in five is likely to be misjudged on {listed(unsure)}": len(unsure),
        f"no question tells {listed(twins)} apart": len(twins),
        "this Q-matrix cannot pin the model down": identified.answer == "no",
        "there are few students for so many parameters": few,
        "the estimates did not settle": not fitted.statistics["converged"],
    }
    return [reason for reason, holds in reasons.items() if holds]


def headline(
    verdict: Verdict, rule: str, q: pd.DataFrame, students: int, weaknesses: list[str]
) -> str:
    skills = q.shape[1]
    # Where every question needs one skill, all rules are the same model.
    how = f" with {_MODELS[rule]}" if q.sum(axis=1).max() > 1 else ""
    fitted = f"Fitted {counted(skills, 'skill')}{how}."
    if verdict == "no-structure":
        return (
            f"{fitted} No link between the answers to different questions can be shown, so the "
            "mastery figures may be pure chance: do not use them to judge students."
        )
    if verdict == "one-ability" and skills == 1:
        return f"{fitted} It sorts students into a stronger and a weaker group."
    if students < _FEWEST_STUDENTS:
        return f"{fitted} {students} students are too few to show whether the skills are separate."
    if verdict == "one-ability":
        return (
            f"{fitted} One general ability predicts the answers at least as well, so the "
            "differences between a student's skills may mean little."
        )
    better = f"{fitted} They predict the answers better than one general ability"
    return f"{better}, but {listed(weaknesses)}." if weaknesses else f"{better}."


def sections(
    statistics: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    items: pd.DataFrame,
    comparison: pd.DataFrame,
    identified: Identifiability,
) -> tuple[Section, ...]:
    return (
        _mastery(tables["skills"], statistics["accuracy"]),
        _questions(items),
        Section(
            "How well the model fits",
            (*_fit(statistics), *_links(tables["item-pairs"])),
            role=Role.DETAIL,
        ),
        comparison_section(comparison),
        Section("Is the Q-matrix identifiable?", identified.lines, role=Role.DETAIL),
    )


def _mastery(skills: pd.DataFrame, accuracy: float | None) -> Section:
    shown = pd.DataFrame(
        {"skill": skills.index, "mastered by": skills["prevalence"].map("{:.0%}".format)}
    )
    if skills["accuracy"].isna().all():
        withheld = (
            "Accuracy is withheld: a model reports a high one even when it is fitted to coin "
            "flips, or to fewer students than its questions have parameters."
        )
        return Section("Mastery", (withheld,), shown, role=Role.DETAIL)
    line = "Accuracy is the share of students who would be judged rightly if the model were true."
    if accuracy is not None and len(skills) > 1:
        line += f" For all skills at once it is {_percent(accuracy)}."
    return Section(
        "Mastery",
        (line,),
        shown.assign(accuracy=skills["accuracy"].map(_percent)),
        role=Role.DETAIL,
    )


def _percent(accuracy: float) -> str:
    return "over 99%" if accuracy > 0.99 else f"{accuracy:.0%}"


def _questions(items: pd.DataFrame) -> Section:
    lines = [
        "Guess is the share of marks won with none of a question's skills, and slip the share "
        "lost with all of them, ± a standard error."
    ]
    if len(items) > _MOST_SHOWN:
        flagged = items[items["flag"] != ""]
        items = flagged.head(_MOST_SHOWN)
        shown_here = f", and the first {_MOST_SHOWN} follow" if len(flagged) > _MOST_SHOWN else ""
        lines.append(
            f"Flagged questions: {len(flagged):,}{shown_here}. items.csv lists every question."
        )

    def estimates(name: str) -> list[str]:
        return [
            "" if pd.isna(value) else f"{value:.2f}" + ("" if pd.isna(error) else f" ± {error:.2f}")
            for value, error in zip(items[name], items[f"{name}_se"], strict=True)
        ]

    shown = {
        "question": items.index,
        "rule": items["rule"],
        "guess": estimates("guess"),
        "slip": estimates("slip"),
        "flag": items["flag"],
    }
    return Section(
        "Guesses and slips",
        tuple(lines),
        pd.DataFrame(shown) if len(items) else None,
        role=Role.DETAIL,
    )


def _fit(statistics: Mapping[str, Any]) -> list[str]:
    lines = []
    if statistics["log_likelihood"] is not None:
        lines.append(
            "Log-likelihood {log_likelihood:.2f} with {parameters:,} parameters; AIC {aic:.1f}, "
            "BIC {bic:.1f}.".format(**statistics)
        )
    if statistics["srmsr"] is not None:
        lines.append(
            f"SRMSR {statistics['srmsr']:.4f}: the typical miss in the correlation of two "
            "questions. Below 0.05 is good, though chance alone gives more with under 400 students."
        )
    if statistics["m2"] is not None:
        lines.append(
            "M2 {m2:.1f} on {m2_df:,} degrees of freedom, p = {m2_p:.2g}; RMSEA {rmsea:.4f}. A "
            "small p means that the model is not exactly true.".format(**statistics)
        )
    elif statistics["log_likelihood"] is not None:
        lines.append(
            "No M2: it needs more students and more pairs of questions than parameters, and at "
            f"most {MOST_M2_ITEMS} questions."
        )
    return lines


def _links(pairs: pd.DataFrame) -> list[str]:
    if pairs.empty:
        return []
    worst = [
        f"{pair.item} with {pair.other_item} ({pair.observed:.2f} against {pair.expected:.2f})"
        for pair in pairs.head(3).itertuples()
    ]
    return [
        f"The model clearly misses the correlation of {counted(len(pairs), 'pair')} of questions. "
        f"Worst, as observed against expected: {listed(worst)}."
    ]
