"""Which rows are the same student, and what each student is called."""

import re
from collections import Counter

import numpy as np

from skillmine.core.arrays import Ints
from skillmine.core.notes import Option, Student
from skillmine.files import headings
from skillmine.files.cells import is_blank
from skillmine.files.reading import Reading
from skillmine.files.roles import Role
from skillmine.files.table import Table, made_distinct

_MASK = re.compile(r"(?i)[\W_]*|x{3,}|\W?(anon(ym\w*)?|redacted|masked|hidden|withheld|unknown)\W*")


def students_of(table: Table, reading: Reading, *, repeats: bool = False) -> tuple[list[str], Ints]:
    """Return the students, and each row's. With `repeats`, rows with one name are attempts.

    A plain sheet's ids are shown, as they lead back to its rows; a platform's names are.
    """
    columns, register = reading.columns, reading.register
    count, start = len(table), register.rows
    register.rows += count
    if not columns.of(Role.STUDENT, Role.NAME):
        return [str(start + row + 1) for row in range(count)], np.arange(count)
    repeats |= any(
        headings.means(columns.header[c], headings.ATTEMPT) for c in columns.of(Role.ORDER)
    )
    names = ["" if _MASK.fullmatch(name) else name for name in table.joined(*columns.of(Role.NAME))]
    ids = [""] * count
    for column in columns.given(Role.STUDENT) or columns.of(Role.STUDENT):
        ids = [
            old or new for old, new in zip(ids, _ids(table, column, repeats, reading), strict=True)
        ]
    # An id that is partly starred out, or rounded by a spreadsheet, may be several people's.
    vague = {key for key in ids if re.search(r"\*\*|(?i:xxx)|##|••|E\+", key)}
    names = [name or key * (key in vague) for key, name in zip(ids, names, strict=True)]
    ids = ["" if key in vague else key for key in ids]
    if repeats or reading.option("attempt"):
        ids = [key or name for key, name in zip(ids, names, strict=True)]
    if not reading.from_platform:
        ids = _told_apart(table, ids, names, reading)
    if not reading.from_platform or columns.given(Role.STUDENT):
        names = ["" if key else name for key, name in zip(ids, names, strict=True)]
    people: dict[tuple[str, str, int], int] = {}
    student = np.empty(count, dtype=int)
    for row, (key, name) in enumerate(zip(ids, names, strict=True)):
        student[row] = people.setdefault((key, name, -1 if key else row), len(people))
    shared = Counter(name for _, name, _ in people)
    labels, namesakes, nameless = [], [], []
    for key, name, row in people:
        label = (
            f"{name} ({key})"
            if name and key not in ("", name) and shared[name] > 1
            else name or key
        )
        if not label:
            nameless.append(label := f"row {table.rows[row]}")
        elif not key:
            register.namesakes[label] += 1
            if (nth := register.namesakes[label]) > 1:
                namesakes.append(label := f"{label} ({nth})")
        labels.append(label)
    reading.warn(
        "namesakes",
        "Some rows share a name and have no id, and were kept as different students: "
        "{students!r}. If they are attempts, give {cure}.",
        students=Student.each(namesakes),
        cure=Option("attempt", "first"),
    )
    template = "Students with no name or id are called by their row: {students}."
    reading.warn("nameless", template, students=Student.each(nameless))
    return made_distinct(labels), student


def _ids(table: Table, column: int, repeats: bool, reading: Reading) -> list[str]:
    """Return a column's ids, without what only stands in for one."""
    position, texts = table.distinct(column)
    for at, (text, rows) in enumerate(zip(texts, np.bincount(position), strict=True)):
        filler = (rows > 1 or reading.from_platform) and (is_blank(text) or not text.strip("0"))
        everyone = rows == len(table) > 3 and not repeats
        if _MASK.fullmatch(text) or everyone or (filler and (reading.from_platform or not repeats)):
            texts[at] = ""
        elif reading.from_platform and "@" in text:
            texts[at] = text.casefold()
    return [texts[at] for at in position]


def _told_apart(table: Table, ids: list[str], names: list[str], reading: Reading) -> list[str]:
    """Add the class, or else the name, to an id that several people have, such as a roll number."""
    columns, earlier = reading.columns, reading.register.places
    groups = columns.of(Role.GROUP, Role.VERSION)
    classes = [c for c in groups if headings.means(columns.header[c], (headings.CLASS, "form"))]
    classes = classes or ([] if columns.of(Role.ORDER) else columns.of(Role.GROUP)[:3])
    if not (named := any(names)) and not classes:
        return ids
    places = table.joined(*classes)
    # Whoever keeps their name in another class is one student.
    rows = list(zip(ids, places, names, strict=True))
    shared = set()
    for key, place, name in rows:
        owner = place if name == key or not named else name
        first = earlier.setdefault(key, owner) if key and owner else owner
        if first != owner and headings.plain(first) != headings.plain(owner):
            shared.add(key)
    if not shared:
        return ids
    seats = Counter(row[:2] for row in set(rows) if row[0] in shared)
    labels = [
        f"{key} ({place if place and seats[key, place] == 1 else name})" if key in shared else key
        for key, place, name in rows
    ]
    reading.warn(
        "shared-ids",
        "Some ids belong to several names or classes, so their rows were kept as different "
        "students: {students:4}. If they are the same students, leave that column out with {cure}.",
        students=Student.each(sorted(set(labels) - set(ids))),
        cure=Option("ignore"),
    )
    return labels
