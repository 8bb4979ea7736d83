"""A review's findings as notes, for a teacher."""

from dataclasses import replace

from skillmine.core.findings import Findings
from skillmine.core.notes import sentences
from skillmine.core.responses import Responses
from skillmine.tasks.review.text import questions, students


def with_text(findings: Findings, last_quiz: Responses) -> Findings:
    scores, missed = questions.scores(findings), questions.missed(findings, last_quiz)
    keys, topics = questions.keys(findings, last_quiz), students.topics(findings)
    growth, bias = students.growth(findings), questions.bias(findings)
    parts = scores, missed, keys, topics, growth, bias
    # A wrong key or an unfair question changes every other figure, so it is settled first.
    pressing = keys, bias, missed, topics, growth, scores
    return replace(
        findings,
        headline=sentences("review", *(note for part in parts for note in part.headline)),
        advice=tuple(note for part in pressing for note in part.advice),
        sections=tuple(s for part in pressing for s in part.sections if s.lines),
        warnings=(*(note for part in parts for note in part.warnings), *findings.warnings),
    )
