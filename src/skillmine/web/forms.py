"""The fields of the page's forms, and the calls that they stand for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import skillmine
from skillmine.core.errors import InputError
from skillmine.files.options import number
from skillmine.result import Result
from skillmine.web.workspaces import Workspace


class Field(NamedTuple):
    label: str
    hint: str = ""
    options: Mapping[str, str] | None = None  # value -> words; "" is the default
    convert: Callable[[str], Any] = str


FILES = {
    "answers": Field("Answers", "A spreadsheet, or the export from your quiz platform as it is"),
    "q": Field("Topics or Q-matrix", "Which question needs which skills"),
    "key": Field("Answer key", "If the file holds the options chosen, not marks"),
    "items": Field("Question wording", "Helps to suggest names for the skills"),
}
# Under the names of `skillmine.read`'s keywords.
READING = {
    "blank": Field("A blank means", options={"": "not seen", "wrong": "a wrong answer"}),
    "items_in_rows": Field(
        "Each row is",
        options={"": "a student, or one answer", "yes": "a question"},
        convert=bool,
    ),
    "attempt": Field(
        "Of several attempts, count",
        options={"": "the default", "first": "the first", "last": "the last", "best": "the best"},
    ),
    "missing": Field("Codes for no answer", "Such as 9, -1"),
    "ignore": Field("Columns to ignore", "With commas between them"),
    "pass_mark": Field("Pass mark", "0.5 counts half marks as right", convert=number),
    "full_marks": Field("Full marks for each question", convert=number),
    "student_column": Field("Column of students"),
    "item_column": Field("Column of questions", "With one answer a row"),
    "mark_column": Field("Column of marks", "With one answer a row"),
    "sheet": Field("Sheet of the workbook"),
    "key_version": Field("Version of the key"),
    "dates": Field(
        "Dates are written",
        options={"": "as the file shows", "day-first": "day first", "month-first": "month first"},
    ),
    "encoding": Field("Text encoding", "Such as cp1252, if accents look wrong"),
}
SKILLS = Field("Number of skills to find", convert=int)
ANALYSES = {
    "discover": Field(
        "Which skills does this test measure?",
        "Finds them from the answers alone, and compares them with your topics if you gave any.",
    ),
    "fit": Field(
        "Who has mastered each of my topics?",
        "Needs topics or a Q-matrix. The best choice for a single class.",
    ),
    "check": Field("Are my topics right?", "Needs topics or a Q-matrix. Proposes repairs."),
    "count": Field("How many skills are there?", "Every method's answer, side by side."),
    "learn": Field("How do students improve with practice?", "For a tutor's log of many attempts."),
}


def preview(workspace: Workspace) -> Result:
    read = skillmine.read(workspace.uploads["answers"], **_reading(workspace))
    # Only the words are shown, and the tables may be large.
    return Result(replace(read.findings, responses=None, tables={}))


def analysis(workspace: Workspace, jobs: int | None) -> Callable[[], Result]:
    """Return the call that the form asks for, ready to run."""
    name = workspace.choices.get("task", "discover")
    if name not in ANALYSES:
        raise InputError("Choose what you want to know.")
    q = workspace.uploads.get("q")
    if q is None and name in ("fit", "check"):
        raise InputError(
            "That needs your topics or Q-matrix. Add the file under 'Correct the reading, or "
            "change a file'."
        )
    options = {**_reading(workspace), "jobs": jobs}
    if name == "discover":
        options |= {"compare": q, **_filled({"skills": SKILLS}, workspace.choices)}
    elif name != "count":
        options["q"] = q
    return partial(getattr(skillmine, name), workspace.uploads["answers"], **options)


def new_names(form: Mapping[str, str], skills: Iterable[str]) -> dict[str, str]:
    return {skill: form.get(f"name-{at}", skill) for at, skill in enumerate(skills)}


def _reading(workspace: Workspace) -> dict[str, Any]:
    uploads = workspace.uploads
    files: dict[str, Any] = {role: uploads[role] for role in ("key", "items") if role in uploads}
    return {**files, **_filled(READING, workspace.choices)}


def _filled(fields: Mapping[str, Field], form: Mapping[str, str]) -> dict[str, Any]:
    values = {}
    for name, field in fields.items():
        if text := form.get(name, "").strip():
            try:
                values[name] = field.convert(text)
            except ValueError:
                raise InputError(f"'{field.label}' takes a number, not '{text}'.") from None
    return values
