"""Findings as plain text: the verdict, then the skills, the doubts and the advice."""

import textwrap

import pandas as pd

from skillmine.core.findings import Findings, Role, Section
from skillmine.core.notes import phrase
from skillmine.core.thresholds import SURE
from skillmine.core.words import listed, printable

_WIDTH = 96
_MOST_SKILLS, _MOST_ITEMS, _LONG_TEST = 25, 24, 120


def summary_text(findings: Findings) -> str:
    # A discovery's comparison is technical, so it follows the doubts.
    technical = [section for section in findings.sections if section.role == Role.COMPARISON]
    sections = [section for section in findings.sections if section.role != Role.COMPARISON]
    if findings.is_discovery:
        sections = [*_skills(findings), *sections]
    else:
        sections = [*sections, *_skills(findings)]
    if findings.warnings:
        sections.append(Section("Doubts", findings.warnings))
    if findings.advice:
        sections.append(Section("What to do next", findings.advice))
    parts = [
        textwrap.fill(str(findings.headline), _WIDTH),
        *map(_section_text, sections + technical),
    ]
    return printable("\n\n".join(parts))


def _skills(findings: Findings) -> list[Section]:
    if findings.q is None or findings.q.columns.empty:
        return []
    lines, marked = [], False
    most = _MOST_ITEMS if len(findings.q) <= _LONG_TEST else 6
    for skill in findings.q.columns[:_MOST_SKILLS]:
        needs = findings.q[skill] == 1
        names = pd.Series(findings.q.index[needs], dtype=str)
        if findings.q_probability is not None:
            unsure = findings.q_probability[skill][needs].to_numpy() < SURE
            names[unsure] += " (?)"  # a bare ? would be lost after a name that is a question
            marked |= bool(unsure[:most].any())
        line = "{skill} ({items:#question}): {shown}"
        lines.append(phrase(line, skill=skill, items=len(names), shown=listed(names, most)))
    if (more := findings.q.shape[1] - _MOST_SKILLS) > 0:
        lines.append(phrase("And {more:#more skill}.", more=more))
    if marked:
        lines.append(phrase("A (?) marks a link that is less than {bar:.0%} certain.", bar=SURE))
    return [Section("Skills and their questions", tuple(lines))]


def _section_text(section: Section) -> str:
    lines = [
        textwrap.fill(str(line), _WIDTH, initial_indent="  ", subsequent_indent="    ")
        for line in section.lines
    ]
    if section.table is not None:
        lines.append(
            textwrap.indent(section.table.rename_axis(columns=None).to_string(index=False), "  ")
        )
    return "\n".join([section.title, *lines])
