"""What the reader should do next, where the command has no advice of its own."""

from collections.abc import Iterator

from skillmine.core.findings import Findings
from skillmine.core.notes import Item, Note, Skill, phrase
from skillmine.report.class_mastery import ClassMastery

VERDICTS = {
    "clear": "Clear result",
    "weak": "Weak evidence: treat all that follows as tentative",
    "one-ability": "One general ability",
    "no-structure": "No structure in these answers",
}
_BY_VERDICT = {
    "no-structure": "Do not group, rank or grade students by skill from these answers. Check that "
    "the file was read as you meant, and that the answer key is right. If so, try again with more "
    "students or more questions on each topic: a small class can hide real skills.",
    "one-ability": "Use the total score. These answers do not show that a student is stronger in "
    "one part of the test than in another.",
    "weak": "Decide nothing about a student from this report alone. More students, or more "
    "questions on each skill, would make it firmer.",
}
_WORTH_RETEACHING = 0.25  # of the class
_MUCH_THE_SAME = 0.03


def usual_advice(findings: Findings, mastery: ClassMastery | None) -> Iterator[Note]:
    if findings.verdict in _BY_VERDICT:
        yield Note(findings.verdict, _BY_VERDICT[findings.verdict])
    elif mastery and findings.verdict == "clear":
        yield from _teaching(mastery)
    if findings.verdict != "no-structure" and (flagged := flagged_items(findings)):
        yield Note(
            "flagged", "Look over {items:#flagged question}: {items:4}.", items=Item.each(flagged)
        )


def flagged_items(findings: Findings) -> list[str]:
    if findings.items is None or "flag" not in findings.items:
        return []
    return list(findings.items.index[findings.items["flag"].fillna("") != ""])


def _teaching(mastery: ClassMastery) -> Iterator[Note]:
    if not mastery.levels.absolute:
        if mastery.success.notna().any():
            yield Note(
                "reteach",
                "Consider going over {skill} again: the class earned the fewest marks there "
                "({share:.0%}), though its questions may just be harder.",
                skill=Skill(mastery.success.idxmin()),
                share=mastery.success.min(),
            )
        return
    lacking = mastery.shares()[mastery.levels.low]
    if lacking.empty or lacking.max() < _WORTH_RETEACHING:
        yield Note(
            "small-groups",
            "No skill is clearly missing in much of the class. Help students in small groups.",
        )
        return
    worst = lacking[lacking >= lacking.max() - _MUCH_THE_SAME]
    yield Note(
        "reteach",
        "Reteach {skills:4} first: {skills:?/for each, about }{share:.0%} of "
        "{everyone:?students/those who practised it} are {in_need}.",
        skills=Skill.each(worst.index),
        share=worst.mean(),
        everyone=mastery.table[worst.index].notna().all(axis=None),
        in_need=phrase(mastery.levels.in_need),
    )
