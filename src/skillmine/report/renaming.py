"""Changing the names of skills, or of students, wherever findings mention them."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.findings import Findings, Section
from skillmine.core.responses import numbered
from skillmine.core.words import listed, quoted
from skillmine.report.naming import SUGGESTIONS_TITLE, AnyFindings, with_suggested_names
from skillmine.report.sample import Sample

LONGEST_NAME = 100
_KC_MODEL = "datashop-kc-model.txt"
_SKILL_COLUMNS = ("q", "q_probability", "mastery")
_TABLES = ("predicted", "items", "comparison", "changes")
# Columns whose cells are never a skill's name, even where one is spelt alike.
_OTHER_THINGS = ("item", "student", "model", "method", "series", "rule", "change")


def skill_names(findings: Findings) -> list[str]:
    tables = (getattr(findings, name) for name in _SKILL_COLUMNS)
    return next((list(table.columns) for table in tables if table is not None), [])


def with_skills_renamed(findings: AnyFindings, mapping: Mapping[str, str]) -> AnyFindings:
    skills = skill_names(findings)
    names = _checked(mapping, skills)
    items = () if findings.q is None else findings.q.index
    reword = _Rewording(names, keep=[*skills, *items])

    def in_table(table: pd.DataFrame) -> pd.DataFrame:
        by_skill = set(skills) <= set(table.columns)
        table = table.rename(columns=lambda c: reword(c) if by_skill or c not in names else c)
        if table.index.name == "skill":
            table = table.rename(index=names)
        return reword.cells(table, [c for c in table if str(c).lower() not in _OTHER_THINGS])

    changed: dict[str, Any] = {
        name: in_table(table) for name in _TABLES if (table := getattr(findings, name)) is not None
    }
    # In `discover` the given Q holds tags to compare with, which are not these skills.
    given = () if findings.command in ("discover", "demo") else ("given_q",)
    for name in (*_SKILL_COLUMNS, *given):
        if (table := getattr(findings, name)) is not None:
            changed[name] = table.rename(columns=names)
    if (correlations := findings.skill_correlations) is not None:
        changed["skill_correlations"] = correlations.rename(index=names, columns=names)
    if saved := findings.saved_model:
        changed["saved_model"] = replace(saved, skills=tuple(names.get(s, s) for s in saved.skills))
    renamed = replace(
        findings,
        **changed,
        **reword.prose(findings, in_table),
        tables={name: in_table(table) for name, table in findings.tables.items()},
        statistics={key: reword.nested(value) for key, value in findings.statistics.items()},
        attachments={
            name: _kc_model_renamed(content, names) if name == _KC_MODEL else content
            for name, content in findings.attachments.items()
        },
    )
    suggested = any(section.title == SUGGESTIONS_TITLE for section in findings.sections)
    return with_suggested_names(renamed) if suggested else renamed


def without_student_names(
    findings: AnyFindings, sample: Sample | None
) -> tuple[AnyFindings, Sample | None]:
    """Call the students 'Student 1', 'Student 2' and so on, in the order of the input."""
    if sample:
        students = sample.answered.index
    elif findings.mastery is not None:
        students = findings.mastery.index
    else:
        return findings, sample
    names = dict(zip(students, numbered("Student ", len(students)), strict=True))
    # In a sentence, '12' is more likely the question or the row than the student of that name.
    others = {*skill_names(findings), *(sample.items.index if sample else ())}
    telling = {
        old: new for old, new in names.items() if old not in others and new != f"Student {old}"
    }
    # Messages cut a long name short, and escape some characters.
    telling |= {q: quoted(new) for old, new in telling.items() if (q := quoted(old))[1:-1] != old}
    reword = _Rewording(telling, keep=others)

    def in_table(table: pd.DataFrame) -> pd.DataFrame:
        if table.index.name == "student":
            table = table.rename(index=names)
        if "student" in table.columns:
            table = table.assign(student=table["student"].map(names))
        return table

    changed: dict[str, Any] = {
        name: in_table(table)
        for name in ("mastery", *_TABLES)
        if (table := getattr(findings, name)) is not None
    }
    if sample:
        shown = sample.responses
        shown = replace(
            shown, students=shown.students.map(names), reading=reword(str(shown.reading))
        )
        sample = replace(sample, responses=shown, answered=sample.answered.rename(index=names))
    unnamed = replace(
        findings,
        **changed,
        **reword.prose(findings, in_table),
        tables={name: in_table(table) for name, table in findings.tables.items()},
        statistics={key: reword.nested(value) for key, value in findings.statistics.items()},
        responses=sample.responses if sample else None,
    )
    return unnamed, sample


def _kc_model_renamed(content: bytes, names: Mapping[str, str]) -> bytes:
    def spelt(name: str) -> str:  # DataShop would read ~~ as two skills
        return " ".join(re.sub("~~+", "~", name).split())

    new = {spelt(old): spelt(name) for old, name in names.items()}
    header, *rows = (line.split("\t") for line in content.decode().split("\n"))
    for row in rows:
        for at, cell in enumerate(row[: len(header)]):
            if header[at].startswith("KC ("):
                row[at] = new.get(cell, cell)
    return "\n".join(map("\t".join, [header, *rows])).encode()


def old_to_new(names: Any) -> dict[str, str]:
    """Take a user's dict or Series of new names. A missing one is empty, never 'nan'."""
    if not isinstance(names, Mapping | pd.Series):
        raise InputError("Give the names as old to new, such as {'skill1': 'Fractions'}.")
    return {str(old): "" if pd.isna(new) is True else str(new) for old, new in names.items()}


def _checked(mapping: Mapping[str, str], skills: list[str]) -> dict[str, str]:
    mapping = old_to_new(mapping)
    if unknown := [f"'{old}'" for old in mapping if old not in skills]:
        known = f"The skills are {listed(skills, 20)}." if skills else "This result has no skills."
        raise InputError(f"There is no skill called {listed(unknown)}. {known}")
    names = {old: " ".join(new.split()) for old, new in mapping.items() if new != old}
    after = [names.get(skill, skill) for skill in skills]
    for old, new in names.items():
        if not 0 < len(new) <= LONGEST_NAME or not new.isprintable():
            raise InputError(f"Give '{old}' a name of 1 to {LONGEST_NAME} printable characters.")
        if new in ("item", "student", "skill"):
            raise InputError(f"'{new}' heads a column of the results. Give '{old}' another name.")
        if after.count(new) > 1:
            raise InputError(f"Two skills would be called '{new}'. Give each its own name.")
    return names


class _Rewording:
    """Replaces whole names in sentences, but not inside a longer name that is to be kept."""

    def __init__(self, names: Mapping[str, str], keep: Collection[str]) -> None:
        self._names = names
        self._known = {*names, *keep}
        self._lengths = sorted({len(name) for name in self._known if name}, reverse=True)

    def __call__(self, text: Any) -> Any:
        if not isinstance(text, str):
            return text
        if text in self._known:
            return self._names.get(text, text)
        pieces, done = [], 0
        for start in (match.start() for match in re.finditer(r"(?<![^\W_])\S", text)):
            if start >= done and (name := self._name_at(text, start)):
                pieces += [text[done:start], self._names.get(name, name)]
                done = start + len(name)
        return "".join([*pieces, text[done:]])

    def _name_at(self, text: str, start: int) -> str | None:
        for length in self._lengths:
            name, after = text[start : start + length], text[start + length :]
            if name not in self._known or after[:1].isalnum():
                continue
            if not re.fullmatch(r"\d{1,3}|[AaI]", name) or _stands_as_name(text[:start], after):
                return name
        return None

    def cells(self, table: pd.DataFrame, columns: list[Any]) -> pd.DataFrame:
        table = table.copy()
        for column in columns:
            if not pd.api.types.is_numeric_dtype(table[column]):
                table[column] = table[column].map({v: self(v) for v in table[column].unique()})
        return table

    def nested(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {self(key): self.nested(inner) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [self.nested(inner) for inner in value]
        return self(value)

    def prose(
        self, findings: Findings, in_table: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> dict[str, Any]:
        sections = [
            Section(
                title, tuple(map(self, lines)), None if table is None else in_table(table), role
            )
            for title, lines, table, role in findings.sections
        ]
        return {
            "headline": self(findings.headline),
            "warnings": tuple(map(self, findings.warnings)),
            "sections": tuple(sections),
        }


def _stands_as_name(before: str, after: str) -> bool:
    """Tell the name '12' or 'A' from a count or an article: it is quoted, or ends a clause."""
    return bool(
        re.search(
            r"(['\"(]|[:,] |\b(and|but|not|with|without|needs?|[Ss]kill|[Ss]tudent) )$", before
        )
        and re.match(r"['\")]|[,.;:](\s|$)| (and|but|or|has|\(row) |$", after)
    )
