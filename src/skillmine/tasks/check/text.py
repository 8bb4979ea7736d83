"""The findings of a check, in words for a meeting of subject experts."""

from collections import Counter

import numpy as np
import pandas as pd

from skillmine.core.findings import Role, Section, Verdict
from skillmine.core.gain import Gain
from skillmine.core.thresholds import CONVINCING, SURE
from skillmine.core.words import counted, listed
from skillmine.models.sampling.answers import Answers
from skillmine.selection.candidates import ITEMS_PER_SKILL, Candidate
from skillmine.selection.identifiability import Identifiability
from skillmine.selection.repair.drafts import Proposal
from skillmine.selection.repair.review import (
    FEWEST_STUDENTS,
    MOST_SKILL_CHANGES,
    Review,
    typical_students,
)
from skillmine.tasks.engine_tables import flag_warnings

_CLEAR = 0.85  # the expected share of items whose recommended skills are all right
_MOST_SHOWN = 20
_KINDS = {"binary": "mastered or not", "continuous": "a matter of degree"}


def verdict_of(found: Review, answers: Answers) -> Verdict:
    """Judge the recommended Q, since mastery and the saved model rest on it."""
    if found.simpler:
        return found.simpler
    sound = (
        typical_students(answers) >= FEWEST_STUDENTS
        and not found.drifting
        and all(proposal.applied for proposal in found.proposals if proposal.change == "merge")
        and found.recommended.posterior.q.sum(axis=0).min() >= ITEMS_PER_SKILL
    )
    return "clear" if sound and found.certainty()[answers.varies].mean() >= _CLEAR else "weak"


def headline(found: Review, answers: Answers, over_one_ability: Gain) -> str:
    if (students := typical_students(answers)) < FEWEST_STUDENTS:
        return (
            f"Too few students to check this Q-matrix: a typical question has "
            f"{counted(students, 'answer')}, and a check needs {FEWEST_STUDENTS}. Nothing is "
            "proposed. Pool several classes, or score this one with 'skillmine fit'."
        )
    if found.simpler == "no-structure":
        return (
            "These answers show no link between doing well on one question and on another, so "
            "they can neither support your Q-matrix nor correct it. Nothing is proposed."
        )
    if found.given.skills == 1:
        standing = "Your Q-matrix has one skill, which is the same as one general ability."
    elif over_one_ability.exceeds(CONVINCING):
        standing = "Your Q-matrix predicts these answers better than one general ability does."
    else:
        standing = "Your Q-matrix predicts these answers no better than one general ability does."
    applied = sum(proposal.applied for proposal in found.proposals)
    others = len(found.proposals) - applied
    if not found.proposals:
        return f"{standing} The answers give no good ground for changing it."
    advice = f"{counted(applied, 'change')} {'is' if applied == 1 else 'are'} recommended"
    if not applied:
        return f"{standing} No change is recommended, but see {counted(others, 'proposal')} below."
    if not found.simpler and not over_one_ability.exceeds(CONVINCING):
        advice += ", after which it beats one ability"
    return f"{standing} {advice}{f', with {others:,} more to consider' if others else ''}."


def overall_section(
    found: Review,
    gains: dict[str, Gain],
    discovered: Candidate,
    given: pd.DataFrame,
    recommended: pd.DataFrame,
) -> Section:
    lines = [
        f"Against one general ability, your Q-matrix {_standing(gains['over_one_ability'])}.",
    ]
    if discovered.skills:
        lines.append(
            f"Against the best Q-matrix found from the answers alone "
            f"({counted(discovered.skills, 'skill')}), it "
            f"{_standing(found.given.gain_over(discovered))}."
        )
    if any(proposal.applied for proposal in found.proposals):
        changed = {item for p in found.proposals if p.applied for item in p.items}
        lines.append(
            f"Against yours, the recommended Q-matrix {_standing(gains['gain_from_changes'])}. It "
            f"leaves {len(given) - len(changed):,} of {counted(len(given), 'question')} as they "
            "were."
        )
    if discovered.skills > 1 and discovered.beats(found.recommended.fit, CONVINCING):
        lines.append(
            "Other skills predict better than any repair found that keeps the meaning of yours. "
            "'skillmine discover' shows them."
        )
    if not given.any(axis=1).all():
        lines.append(
            "To judge your Q-matrix, questions with no skill were put where they fit best."
        )
    lines.append(
        "A gain is in log probability, summed over all answers, each predicted from the others, "
        "and ± is its standard error. Skills were taken to be "
        f"{_KINDS[found.recommended.fit.model]}."
    )
    return Section("How well your Q-matrix predicts", tuple(lines), role=Role.DETAIL)


def proposals_section(proposals: list[Proposal], recommended: pd.DataFrame) -> tuple[Section, ...]:
    if not proposals:
        return ()
    lines = [
        f"{number}. {_action(proposal, recommended)} (probability "
        f"{_percent(proposal.probability)}, gain {_figure(proposal.gain)}"
        f"{'' if proposal.applied else '; not applied'}). {proposal.evidence}"
        for number, proposal in enumerate(proposals[:_MOST_SHOWN], 1)
    ]
    if (more := len(proposals) - _MOST_SHOWN) > 0:
        lines.append(f"And {more:,} more, in changes.csv.")
    return (Section("Proposals, strongest first", tuple(lines)),)


def identifiability_section(given: Identifiability, after: Identifiability, model: str) -> Section:
    lines = [*map(str, given.notes())]
    if (after.answer, after.to_add) != (given.answer, given.to_add):
        lines.append(f"For the recommended Q-matrix: {' '.join(map(str, after.notes()))}")
    if model != "binary":
        lines.append("These conditions are for skills that are mastered or not.")
    return Section("Can answers pin your Q-matrix down?", tuple(lines), role=Role.DETAIL)


def doubts(
    found: Review, answers: Answers, verdict: Verdict, items: pd.DataFrame, q: pd.DataFrame
) -> tuple[str, ...]:
    if (students := typical_students(answers)) < FEWEST_STUDENTS:
        return (f"Too few students: a typical question has {counted(students, 'answer')}.",)
    if verdict == "no-structure":
        return ()
    lines = []
    if verdict == "one-ability" and q.shape[1] > 1:
        lines.append(
            "One general ability explains these answers as well as your skills do, even with "
            "their cells free to move, so the answers cannot say which question needs which."
            if not any(proposal.change in ("add", "drop") for proposal in found.proposals)
            else "One general ability explains these answers as well as the recommended skills do."
        )
    if found.better_kind:
        lines.append(
            f"Skills that are {_KINDS[found.better_kind]} predict clearly better than the kind "
            "asked for, so some proposals may only make up for that. Compare with "
            f"--model {found.better_kind}."
        )
    if found.drifting:
        lines.append(
            f"The answers pull {listed(found.drifting)} so far from the questions that you chose "
            "that the name would no longer fit, so the weaker changes were not applied. Review "
            "the definition."
        )
    kinds = Counter(p.change == "merge" for p in found.proposals if p.applied and len(p.items) > 1)
    if MOST_SKILL_CHANGES in kinds.values():
        lines.append(
            f"A check stops at {MOST_SKILL_CHANGES} merges and {MOST_SKILL_CHANGES} more skills. "
            "Check the recommended Q-matrix to look for others."
        )
    unsure = items["certainty"][items["certainty"] < SURE].sort_values()
    if len(unsure) and verdict != "one-ability":
        shown = (f"{item} ({certainty:.0%})" for item, certainty in unsure.items())
        lines.append(
            "The answers do not confirm the recommended skills of these questions, and no further "
            "change is clearly better. The chance that a question's skills are all right: "
            f"{listed(shown, 8)}."
        )
    return (*lines, *flag_warnings(items))


def _action(proposal: Proposal, recommended: pd.DataFrame) -> str:
    rows = recommended.iloc[list(proposal.items)]
    skill, named = proposal.skills[0], listed(rows.index, 10)
    if proposal.change in ("add", "drop") and proposal.applied:
        # The evidence speaks of the item's other skills, which other proposals may change too.
        needed = rows.columns[rows.iloc[0] == 1]
        named += f", which then needs {'only ' * (len(needed) == 1)}{listed(needed, 8)}"
    actions = {
        "add": f"Add {skill} to {named}",
        "drop": f"Drop {skill} from {named}",
        "merge": f"Merge {listed(proposal.skills)}",
        "split": f"Split {skill}, giving {named} a skill of their own",
        "new skill": f"Add a missing skill, '{skill}', to {named}",
    }
    return actions[proposal.change]


def _standing(gain: Gain) -> str:
    if abs(gain.value) <= CONVINCING * gain.standard_error:
        return f"predicts about as well (gain {_figure(gain)})"
    return f"predicts {'better' if gain.value > 0 else 'worse'} (gain {_figure(gain)})"


def _figure(gain: Gain) -> str:
    decimals = int(gain.standard_error < 10)
    return f"{gain.value:z,.{decimals}f} ± {gain.standard_error:,.{decimals}f}"


def _percent(probability: float) -> str:
    """A sampler's share of draws is never proof."""
    return "over 99%" if probability > 0.99 else f"{np.floor(100 * probability):.0f}%"
