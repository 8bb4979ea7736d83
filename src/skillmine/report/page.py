"""report.html: one page that needs nothing from outside."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from math import isnan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from skillmine.core.arrays import Floats
from skillmine.core.findings import Findings, Role
from skillmine.core.thresholds import SURE
from skillmine.core.words import counted
from skillmine.report import advice, curves, drawing, grids, palette, tables
from skillmine.report.charts import shortened
from skillmine.report.class_mastery import ClassMastery, Levels
from skillmine.report.naming import Suggestion, suggested_names
from skillmine.report.sample import MOST_SKILLS, Sample

# The commands that write a report, and what it is called.
TITLES = {
    "discover": "The skills in this test",
    "demo": "The skills in a simulated class's test",
    "count": "How many skills this test measures",
    "check": "Your Q-matrix, checked against the answers",
    "fit": "Mastery of the skills in your Q-matrix",
    "review": "How the class did",
    "learn": "Skills and learning in this log",
}
_MOST_ITEMS, _MOST_CURVES = 1_000, 24
_COLUMN_MEANINGS = {
    "certainty": "how sure it is that a question needs exactly the skills listed",
    "rule": "how its skills combine",
    "guess": "the share of marks won without any of its skills",
    "slip": "the share lost with all of them",
    "difficulty": "higher for harder questions",
    "discrimination": "its correlation with the rest of the test",
    "alpha without": "the test's reliability if it were left out",
    "general loading": "how closely it follows general ability",
}


class Question(NamedTuple):
    name: str
    wording: str
    doubt: float | None  # the chance that it needs the skill, if that is not high
    telling: bool  # it needs no other skill, while some of the skill's questions do


class SkillCard(NamedTuple):
    name: str
    suggestion: Suggestion | None
    size: int
    questions: list[Question]
    doubtful: bool  # it was discovered, and no question is sure to need it


def report_html(findings: Findings, sample: Sample | None) -> str:
    class_mastery = ClassMastery.of(findings, sample)
    script = (files(__package__) / "templates/report.js").read_text("utf-8")
    sections = [section for section in findings.sections if section.role != Role.SUGGESTIONS]
    leading = [section for section in sections if section.role == Role.FINDING]
    skills = _skills(findings, sample)
    labels = {s.name: f"{s.name} ({s.suggestion.name}?)" for s in skills if s.suggestion}
    suggested = bool(labels)
    labels |= {s.name: f"{labels.get(s.name, s.name)}, in doubt" for s in skills if s.doubtful}
    item_table = tables.question_table(findings, sample, _MOST_ITEMS)
    searched = findings.is_discovery or findings.q is None  # over numbers of skills
    headings = [column.heading for column in item_table.columns] if item_table else []
    return (
        templates()
        .get_template("report.html")
        .render(
            findings=findings,
            sample=sample,
            class_mastery=class_mastery,
            title=TITLES[findings.command],
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
            steps=list(advice.next_steps(findings, class_mastery)),
            leading_sections=leading,
            technical_sections=[s for s in sections if not any(s is each for each in leading)],
            comparison_is_shown=any(s.role == Role.COMPARISON for s in sections),
            skills=skills,
            labels=labels,
            suggested=suggested,
            flagged=advice.flagged_items(findings),
            wording=tables.wording_of(sample),
            students=_students(findings, sample, class_mastery)
            if class_mastery and sample
            else None,
            item_table=item_table,
            meanings={
                name: _COLUMN_MEANINGS[name] for name in headings if name in _COLUMN_MEANINGS
            },
            q_grid=grids.q_grid(findings),
            changes_grid=grids.changes_grid(findings),
            answers_grid=grids.answers_grid(findings, sample),
            correlation_grid=grids.correlation_grid(findings),
            evidence=curves.evidence(findings) if searched else None,
            count_curves=list(curves.counts(findings).values()),
            learning_curves=list(curves.learning(findings).values()),
            most_curves=_MOST_CURVES,
            most_skills=MOST_SKILLS,
        )
    )


def notebook_html(findings: Findings) -> str:
    """Return a few lines that take their style from the notebook around them."""
    sample = Sample.of(findings) if findings.q is not None else None
    return (
        templates()
        .get_template("notebook.html")
        .render(
            findings=findings,
            skills=_skills(findings, sample),
            table_names=[
                f".tables['{name}']" if name in findings.tables else "." + name.replace("-", "_")
                for name in findings.named_tables()
            ],
        )
    )


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("skillmine.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(palette=palette, drawing=drawing, VERDICTS=advice.VERDICTS)
    environment.filters.update(
        counted=counted,
        shortened=shortened,
        percent=tables.percent,
        plain=tables.plain,
        readable=tables.readable,
    )
    return environment


def _skills(findings: Findings, sample: Sample | None) -> list[SkillCard]:
    if findings.q is None or findings.verdict == "no-structure":
        return []
    q, suggestions, wording = findings.q, suggested_names(findings), tables.wording_of(sample)
    chances = q if findings.q_probability is None else findings.q_probability
    most = 60 if q.shape[1] <= 12 else 24 if q.shape[1] <= 24 else 8
    single, skills = q.sum(axis=1) == 1, []
    for skill in q.columns:
        needed = chances.loc[q[skill] == 1, skill].astype(float)
        alone = single[needed.index]
        telling = alone & (not alone.all())
        surest = needed.iloc[np.lexsort((~telling, needed < SURE))[:most]]
        questions = [
            Question(
                str(item),
                wording.get(str(item), ""),
                chance if chance < SURE else None,
                bool(telling[str(item)]),
            )
            for item, chance in surest.items()
        ]
        doubtful = findings.is_discovery and not (needed >= SURE).any()
        skills.append(SkillCard(skill, suggestions.get(skill), len(needed), questions, doubtful))
    return sorted(skills, key=lambda s: -s.size) if len(skills) > MOST_SKILLS else skills


def _students(findings: Findings, sample: Sample, class_mastery: ClassMastery) -> dict[str, Any]:
    """Return the rows of the student table, and what the script needs to make their sheets."""
    shown = sample.responses
    mastery = class_mastery.table.reindex(shown.students).iloc[:, :MOST_SKILLS]
    assert findings.mastery is not None
    figures = findings.mastery.reindex_like(mastery).where(mastery.notna())
    answered = shown.answers_per_student()
    q = pd.DataFrame() if findings.q is None else findings.q
    needs = q.reindex(index=shown.items, columns=mastery.columns, fill_value=0).to_numpy(bool)

    # In a log, a question stays missed only if the latest attempt at it failed.
    attempts = pd.DataFrame({"student": shown.student, "item": shown.item, "share": shown.share})
    latest = attempts.drop_duplicates(["student", "item"], keep="last")
    student, item = latest["student"].to_numpy(), latest["item"].to_numpy()
    asked = np.stack([np.bincount(student, n[item], len(answered)) for n in needs.T], axis=1)
    missed = latest[latest["share"] < 1].sort_values(["student", "item"])
    items, position = np.unique(missed["item"], return_inverse=True)
    ends = np.bincount(missed["student"], minlength=len(answered)).cumsum()
    wording = tables.wording_of(sample)
    return {
        "skills": list(mastery.columns),
        "numbered": list(sample.answered.index[:3]) == ["1", "2", "3"],
        "rows": zip(
            shown.students,
            answered,
            sample.scores(),
            _mastery_cells(figures.to_numpy(float), mastery.to_numpy(float), class_mastery.levels),
            strict=True,
        ),
        "sheets": {
            "items": [shortened(wording.get(name, name), 90) for name in shown.items[items]],
            "needs": [np.flatnonzero(row).tolist() for row in needs[items]],
            "asked": asked.astype(int).tolist(),
            "missed": [each.tolist() for each in np.split(position, ends[:-1])],
        },
    }


def _mastery_cells(mastery: Floats, values: Floats, levels: Levels) -> list[str]:
    """Return each student's cells as HTML. A template takes far longer over so many."""
    bands = np.select([values <= levels.low_to, values >= levels.high_from], ["low", "high"], "mid")
    # No test makes a skill certain, so 0 and 100 are not shown.
    figures = (100 * mastery).round().clip(1, 99)
    return [
        "".join(
            "<td></td>" if isnan(figure) else f'<td class="{level}">{figure:.0f}</td>'
            for level, figure in zip(*row, strict=True)
        )
        for row in zip(bands.tolist(), figures.tolist(), strict=True)
    ]
