"""Show how a file of answers is understood."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd

from skillmine.core.findings import Findings, Section
from skillmine.core.notes import Note
from skillmine.core.responses import Responses
from skillmine.core.words import counted, listed
from skillmine.files.answers import read_with_record
from skillmine.files.options import OPTIONS, ReadOptions, Source
from skillmine.files.reading import Reading
from skillmine.result import Result

MOST_WIDE_CELLS = 20_000_000  # past this, the clean table has a row for each answer
_ROWS, _COLUMNS, _NAME_WIDTH = 5, 6, 12


def read(data: Source, **reading: Unpack[ReadOptions]) -> Result:
    """Read answers as every other function does, and say how they were understood.

    Parameters
    ----------
    data
        A file (CSV, workbook, Parquet, SPSS, R, or a platform's export), a pandas or polars
        frame, an array or a sparse matrix: student x item, or one answer a row.
    **reading
        {options}

    Returns
    -------
    Result
        `tables['responses']` is student x item: the share of full marks, NaN where unanswered.
        With every attempt, or past 20 million cells, it has the columns student, item and
        correct instead. `items` has each item's answers, success_rate, full_marks and wording.
    """
    record = Reading.of(reading)
    responses = read_with_record(data, record)
    students, items, answers = len(responses.students), len(responses.items), len(responses.share)
    warnings = responses.warnings
    if record.attempt == "all" or students * items > MOST_WIDE_CELLS:
        clean = _long(responses)
        warnings += (
            ()
            if record.attempt == "all"
            else ("The test is large, so the clean table has a row for each answer.",)
        )
    else:
        clean = pd.DataFrame(responses.matrix(), responses.students, list(responses.items))
    set_aside = {why: list(names) for why, names in record.set_aside.items()}
    reasons = tuple(
        Note("set-aside", "{why}: {names:12}.", why=why[0].upper() + why[1:], names=names)
        for why, names in set_aside.items()
    )
    findings = Findings(
        command="read",
        headline=f"Read {counted(students, 'student')}, {counted(items, 'item')} and "
        f"{counted(answers, 'answer')}.",
        warnings=warnings,
        items=_items(responses),
        tables={"responses": clean},
        statistics={
            "format": record.format,
            "layout": record.layout,
            "students": students,
            "items": items,
            "answers": answers,
            "set_aside": set_aside,
        },
        sections=(
            Section("How it was read", _facts(responses, record)),
            Section("Set aside", reasons or ("Nothing.",)),
            _first_rows(responses),
        ),
        # The sections say all that the one-line account would.
        responses=replace(responses, reading=""),
    )
    return Result(findings)


read.__doc__ = (read.__doc__ or "").format(
    options="\n        ".join(
        f"{name}: {about.text}{f' {about.choices}' if about.choices else ''}."
        for name, about in OPTIONS.items()
    )
)


def _long(responses: Responses) -> pd.DataFrame:
    """Give a row to each answer, and one with no mark to each student or item without any."""
    absent = np.flatnonzero(responses.answers_per_student() == 0)
    unseen = np.flatnonzero(responses.answers_per_item() == 0)
    student = np.r_[responses.student, absent, np.zeros_like(unseen)]
    item = np.r_[responses.item, np.zeros_like(absent), unseen]
    return pd.DataFrame(
        {
            "student": pd.Categorical.from_codes(student, responses.students),
            "item": pd.Categorical.from_codes(item, responses.items),
            "correct": np.r_[responses.share, np.full(len(absent) + len(unseen), np.nan, "f4")],
        }
    )


def _items(responses: Responses) -> pd.DataFrame:
    columns = {
        "answers": responses.answers_per_item(),
        "success_rate": responses.success_rate(),
        "full_marks": responses.full_marks,
        "wording": [responses.wording.get(item, "") for item in responses.items],
    }
    return pd.DataFrame(columns, responses.items)


def _facts(responses: Responses, record: Reading) -> tuple[str, ...]:
    partial = np.unique(responses.item[(responses.share > 0) & (responses.share < 1)])
    lines = [f"Format: {record.format}.", f"Layout: {record.layout}."]
    if record.choices:
        lines.append(f"Choices: {'; '.join(record.choices)}.")
    lines.append(
        "Blanks: wrong." if record.blank == "wrong" else "Blanks: unseen, not wrong (see --blank)."
    )
    if record.missing:
        lines.append(f"Codes for no answer: {listed(record.missing)}.")
    if record.repeats:
        lines.append(f"Answers in attempts that do not count: {record.repeats:,} (see --attempt).")
    if record.copies:
        lines.append(
            f"Rows that repeat an answer under another tag, counted once: {record.copies:,}."
        )
    if len(partial):
        lines.append(f"Part marks count, on {listed(responses.items[partial])} (see --pass-mark).")
    if responses.wording:
        lines.append(f"Wording: kept for {counted(len(responses.wording), 'item')}.")
    for name, q in responses.skill_maps.items():
        lines.append(f"Skill map '{name}': {counted(q.shape[1], 'skill')}.")
    return tuple(lines)


def _first_rows(responses: Responses) -> Section:
    top = responses.of_students(np.arange(min(_ROWS, len(responses.students))))
    # In a sparse log, the first items may be ones that these students never saw.
    seen = np.flatnonzero(top.answers_per_item())
    top = top.on_items(top.items[seen[:_COLUMNS]] if len(seen) else top.items[:_COLUMNS])
    rows = [
        [_short(student, 2 * _NAME_WIDTH), *("" if np.isnan(x) else f"{x:.3g}" for x in shares)]
        for student, shares in zip(top.students, top.matrix(), strict=True)
    ]
    table = pd.DataFrame(
        rows, columns=["student", *(_short(item, _NAME_WIDTH) for item in top.items)]
    )
    shown = f"{len(top.items)} of {counted(len(responses.items), 'item')}"
    return Section("First rows", (f"Shares of full marks, on {shown}.",), table)


def _short(name: str, width: int) -> str:
    return name if len(name) <= width else f"{name[: width - 2]}.."
