"""A contrast between students, as a sentence for people who know the subject."""

from collections.abc import Sequence

from skillmine.core.words import listed
from skillmine.selection.repair.witnesses import Contrast

_FEWEST_STUDENTS = 10  # a smaller group's rate is mostly the prior's


def contrast_in_words(
    contrast: Contrast,
    model: str,
    skill: str,
    others: Sequence[str],
    *,
    part_marks: bool,
    subject: str = "it",
) -> str:
    low, high, rest = f"{contrast.without:.0%}", f"{contrast.having:.0%}", listed(others, 8)
    outcome = (
        f"the mean mark on {subject} was {low}" if part_marks else f"{low} got {subject} right"
    )
    if model != "binary":
        group = f"average in {rest} but weak" if others else "weak"
        return f"Of students {group} in {skill}, {outcome}; of those strong in it, {high}."
    if contrast.students < _FEWEST_STUDENTS:
        alike = f" among those alike in {rest}" if others else ""
        return f"Too few students differ in {skill}{alike} to show its effect directly."
    if not others:
        return f"Of students without {skill}, {outcome}; with it, {high}."
    if not contrast.others_held:
        lacking = " nor ".join([*others, skill])
        return f"Of students with neither {lacking}, {outcome}; with {skill} alone, {high}."
    if contrast.others_held < 1:
        some = f"just {round(contrast.others_held * len(others))} of {rest}"
        return f"Of students with {some}, and without {skill}, {outcome}; with it too, {high}."
    every = "both" if len(others) == 1 else "all of them"
    return f"Of students with {rest} but not {skill}, {outcome}; with {every}, {high}."
