"""The verdict on a discovery, and its doubts, in plain words."""

from collections import defaultdict

import numpy as np
import pandas as pd

from skillmine.core.findings import Verdict
from skillmine.core.responses import Responses
from skillmine.core.thresholds import SURE
from skillmine.core.words import counted, listed
from skillmine.selection.candidates import ITEMS_PER_SKILL
from skillmine.selection.prerequisites import possible_prerequisites
from skillmine.selection.search import Discovery
from skillmine.tasks.engine_tables import flag_warnings

_CLEAR = 0.85  # the expected share of items whose skills are all right
_FEW_STUDENTS = 50  # on a typical item
_CLOSE_CALL = 0.2  # the weight from which another count is named
_TWINS = 0.85  # correlation
_KINDS = {
    "binary": "each mastered or not",
    "continuous": "each a matter of degree",
    "topics": "one topic to a question, on top of general ability",
}


def mean_certainty(found: Discovery) -> float | None:
    if found.posterior is None or not found.answers.varies.any():
        return None
    return float(found.posterior.certainty[found.answers.varies].mean())


def verdict_of(found: Discovery) -> Verdict:
    if found.simpler:
        return found.simpler
    assert found.posterior is not None
    shaky = _thin_skills(found) or possible_prerequisites(found.posterior.q) or _other_counts(found)
    sound = found.settled and not shaky and _students(found) >= _FEW_STUDENTS
    return "clear" if sound and (mean_certainty(found) or 0) >= _CLEAR else "weak"


def headline(found: Discovery, verdict: Verdict, *, asked: bool) -> str:
    skills = counted(found.chosen.skills, "skill")
    unfounded = f" The {skills} asked for would not be a sound basis for decisions."
    if verdict == "no-structure" and _students(found) < _FEW_STUDENTS:
        return (
            f"No skills found: with only {counted(_students(found), 'answer')} to a question, a "
            "link between questions cannot be told from chance." + unfounded * asked
        )
    if verdict == "no-structure":
        return (
            "No skills found: these answers show no link between doing well on one question and "
            "on another, so they give no ground for ranking students." + unfounded * asked
        )
    if verdict == "one-ability":
        return (
            "One general ability explains these answers as well as separate skills do. Students "
            "differ in overall level, but the data show no separate strengths and weaknesses."
            + unfounded
            * (asked and found.chosen.skills > 1)
        )
    assert found.posterior is not None
    sure = int((found.posterior.certainty[found.answers.varies] >= SURE).sum())
    lead = f"With the {skills} asked for" if asked else f"This test measures {skills}"
    questions = f"{sure:,} of {counted(found.answers.items, 'question')}"
    if not sure:
        questions = f"none of the {counted(found.answers.items, 'question')}"
    if verdict == "clear":
        return (
            f"{lead} ({_KINDS[found.chosen.model]}){',' if asked else ', and'} the pattern is "
            f"clear: the skills of {questions} are at least {SURE:.0%} certain."
        )
    return (
        f"This test measures several skills, but much is in doubt. With {skills} "
        f"({_KINDS[found.chosen.model]}), the skills of {questions} are at least {SURE:.0%} "
        "certain. Treat the grouping as a lead to check, not as a finding."
    )


def doubts(
    found: Discovery, verdict: Verdict, items: pd.DataFrame, correlations: pd.DataFrame
) -> tuple[str, ...]:
    lines = []
    if (students := _students(found)) < _FEW_STUDENTS:
        lines.append(
            f"A typical question has only {counted(students, 'answer')}. Real skills can go "
            "unnoticed with so few; pool several classes, or score against your own topics with "
            "'skillmine fit'."
        )
    if verdict == "one-ability" and _other_counts(found):
        lines.append(
            "These answers cannot rule out separate skills either. More students, or more "
            "questions that need one skill alone, would settle it."
        )
    if verdict in ("weak", "clear"):
        lines += _doubts_about_skills(found, items, correlations)
    return (*lines, *(flag_warnings(items) if verdict != "no-structure" else ()))


def _doubts_about_skills(
    found: Discovery, items: pd.DataFrame, correlations: pd.DataFrame
) -> list[str]:
    assert found.posterior is not None
    lines, names = [], correlations.columns
    if counts := _other_counts(found):
        lines.append(
            f"The number of skills is a close call: {' or '.join(map(str, counts))} would explain "
            f"the answers about as well. To see that grouping, ask for {counts[-1]} skills."
        )
    if pairs := possible_prerequisites(found.posterior.q):
        shown = (f"{names[later]} with {names[first]}" for first, later in pairs)
        lines.append(
            f"Some skills almost always appear with another: {listed(shown)}. The questions may "
            "need both, or the second may be a prerequisite of the first. A question that needs "
            "the first alone would tell."
        )
    if not found.settled:
        lines.append(
            "The sampler did not settle, even after running longer: its chains differ on the "
            "skills. The probabilities count that disagreement, and another seed may give "
            "another grouping."
        )
    unsure = items["certainty"][items["certainty"] < SURE].sort_values()
    if len(unsure):
        shown = (f"{item} ({certainty:.0%})" for item, certainty in unsure.items())
        lines.append(f"The skills of these questions are less certain: {listed(shown, 8)}.")
    if thin := _thin_skills(found):
        lines.append(
            f"Fewer than {ITEMS_PER_SKILL} questions need {listed(names[thin])}, which is too few "
            "to measure a skill. Try fewer skills."
        )
    alike = np.argwhere(np.triu(correlations.to_numpy(), 1) > _TWINS)
    if len(alike):
        twins = listed(f"{names[first]} with {names[second]}" for first, second in alike)
        lines.append(
            f"Some skills go together so closely (correlation above {_TWINS}) that a student's "
            f"difference between them means little: {twins}."
        )
    return lines


def comparison_notes(found: Discovery) -> tuple[str, ...]:
    notes = []
    if found.chosen.score < max(fit.score for fit in found.tried):
        notes.append("A richer explanation is chosen only if it leads by two standard errors.")
    if found.ruled_out:
        notes.append(f"Far behind on a sample, so not tried in full: {listed(found.ruled_out)}.")
    return tuple(notes)


def ties_warning(groups: list[pd.Index]) -> tuple[str, ...]:
    if not groups:
        return ()
    shown = listed((" + ".join(group) for group in groups), 4)
    return (
        f"Some questions go together far more closely than the rest, like parts of one: {shown}. "
        "To keep them from posing as skills, the search used one answer a student from each "
        "group. Mastery uses them all.",
    )


def repeats_warning(responses: Responses) -> tuple[str, ...]:
    if not responses.repeats_set_aside:
        return ()
    return (
        "Students repeat questions in this file, and only one attempt at each was used. If they "
        "learn as they go, 'skillmine learn' uses every attempt.",
    )


def _other_counts(found: Discovery) -> list[int]:
    weights: dict[int, float] = defaultdict(float)
    for fit, weight in found.close_calls:
        weights[fit.skills] += weight * (fit.skills != found.chosen.skills)
    return sorted(count for count, weight in weights.items() if weight >= _CLOSE_CALL)


def _students(found: Discovery) -> int:
    seen = found.answers.level_counts.sum(axis=1)
    return int(np.median(seen[seen > 0]))


def _thin_skills(found: Discovery) -> list[int]:
    assert found.posterior is not None
    return np.flatnonzero(found.posterior.q.sum(axis=0) < ITEMS_PER_SKILL).tolist()
