"""A row for each answer: long tables and tutor logs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from skillmine.core.arrays import Floats, Ints
from skillmine.core.errors import InputError
from skillmine.core.words import listed, quoted
from skillmine.files import cells, headings
from skillmine.files.background import background_of
from skillmine.files.entries import Block, Entries
from skillmine.files.header import require_even_rows
from skillmine.files.item_files import scored
from skillmine.files.reading import Reading
from skillmine.files.table import Sheet, Table
from skillmine.files.times import read_times

Named = tuple[Ints, list[str]]  # each row's position among the names, and the names
_STUDENT = (
    headings.STUDENT_ID[0], headings.STUDENT_ID[2], headings.FULL_NAME, headings.LAST_NAME,
    headings.STUDENT_ID[1], "subject",
)  # fmt: skip
_WIDEST = 500
_KC_MODEL = re.compile(r"(?:KC|KC Model|Knowledge Component) ?\((.*)\)", re.IGNORECASE)


@dataclass(kw_only=True, eq=False)
class Log:
    table: Table
    students: Named
    items: Named
    points: Floats  # each row's, BLANK or UNSEEN where there are none
    out_of: Floats | None = None
    time_columns: Sequence[int] = ()  # joined, as a date and a time of day
    copy_column: int | None = None  # differs between the rows that repeat one answer
    wording_column: int | None = None
    option_column: int | None = None
    keys: Mapping[str, str] = field(default_factory=dict)
    name_columns: Sequence[int] = ()
    skill_columns: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by skill map

    def block(self, reading: Reading) -> Block:
        (student, students), (item, items) = self.students, self.items
        points = (
            np.where(self.points == cells.BLANK, 0, self.points)
            if reading.blank == "wrong"
            else self.points
        )
        answered = np.isfinite(points)
        student, students = self._named(student, students, "student", answered)
        item, items = self._named(item, items, "item", answered)
        answered &= (student >= 0) & (item >= 0)
        copy, copies = (
            (None, []) if self.copy_column is None else self.table.distinct(self.copy_column)
        )
        entries = Entries(
            student, item, points.astype(np.float32), self.out_of, self._times(reading), copy
        )
        if self.option_column is not None:
            entries.option = self.table.codes[:, self.option_column]
        people, firsts = np.unique(student, return_index=True) if self.name_columns else ([], [])
        names = (
            zip(people, self.table.take(firsts).joined(*self.name_columns), strict=True)
            if self.name_columns
            else ()
        )
        wording = (
            [] if self.wording_column is None else self._pairs(item, items, self.wording_column)
        )
        return Block(
            students,
            items,
            entries if answered.all() else entries.take(answered),
            copies=copies,
            options=() if self.option_column is None else list(self.table.texts),
            keys=self.keys,
            names={students[at]: name for at, name in names if at >= 0 and name},
            background=background_of(self.table, student, students, reading),
            wording={name: text for name, text in wording if text},
            tags={
                name: [
                    (each, skill.strip())
                    for column in columns
                    for each, text in self._pairs(item, items, column)
                    for skill in text.split("~~")
                    if not cells.is_blank(skill.strip())
                ]
                for name, columns in self.skill_columns.items()
            },
        )

    def _named(self, position: Ints, names: list[str], noun: str, answered: np.ndarray) -> Named:
        """Refuse an answer that belongs to nobody; give -1 to other rows without a name."""
        if "" not in names:
            return position, names
        blank = names.index("")
        if (orphans := (position == blank) & np.isfinite(self.points)).any():
            raise InputError(
                f"Row {self.table.rows[orphans][0]} has a mark but no {noun} (rows affected: "
                f"{orphans.sum():,}). Fill it in on every row, or delete the row."
            )
        return np.where(position == blank, -1, position - (position > blank)), list(
            filter(None, names)
        )

    def _pairs(self, item: Ints, items: list[str], column: int) -> list[tuple[str, str]]:
        texts = self.table.texts
        pairs = pd.unique(
            (item.astype(np.int64) * len(texts) + self.table.codes[:, column])[item >= 0]
        )
        return [(items[pair // len(texts)], texts[pair % len(texts)]) for pair in pairs.tolist()]

    def _times(self, reading: Reading) -> Floats | None:
        if not self.time_columns or reading.time_fault:
            return None
        name = self.table.name_of(self.time_columns[0])
        try:
            times = read_times(self.table, list(self.time_columns), reading)
        except InputError as error:
            reading.time_fault = (
                f"{error} To go by the order of the rows, give --ignore {quoted(name)}."
            )
            return None
        reading.ordered_by = name
        if headings.means(name, headings.TIME[3]):
            reading.seconds_per_turn = 0
        return times


def is_long(header: Sequence[str], reading: Reading) -> bool:
    if len(header) > _WIDEST:
        return False
    if reading.item_column or reading.mark_column:
        wanted = headings.plain(str(reading.item_column or reading.mark_column))
        return wanted in map(headings.plain, header)
    student = headings.find(header, _STUDENT)
    item = headings.find(header, headings.ITEM)
    mark = headings.find(header, (*headings.MARK, headings.CHOICE))
    return None not in (item, mark) and (student is not None or bool(reading.student_column))


def looks_long(table: Table) -> bool:
    """Tell a narrow table whose first two columns repeat names, whatever its headings."""
    table = table.filled()
    if not 3 <= table.width <= 30 or len(table) < 6:
        return False
    item = headings.find(table.header, headings.ITEM)
    student = headings.find(table.header, _STUDENT)
    if table.width > 3 and None in (student, item):
        return False
    counts, named = [], []
    for column in (0, 1) if None in (student, item) else (student, item):
        texts = table.distinct(column)[1]
        counts.append(len(texts))
        words = np.mean([cells.mark(text)[0] == cells.UNREADABLE for text in texts]) > 0.5
        named.append(words or len(texts) > 11 or column in (student, item))
    return all(named) and min(counts) > 1 and max(counts) <= len(table) / 2


def read_long(sheet: Sheet, reading: Reading) -> Iterator[Block]:
    reading.layout = "a row for each answer"
    first = sheet.first
    header = first.header or ("",) * first.width
    used = [headings.named(header, name) for name in reading.not_items]

    def column(role: str | tuple[str, ...], name: str | None = None) -> int | None:
        found = headings.named(header, name) if name else headings.find(header, role, used)
        used.extend([] if found is None else [found])
        return found

    named = (reading.student_column, reading.item_column, reading.mark_column)
    used += [headings.named(header, name) for name in named if name]
    student, item = column(_STUDENT, named[0]), column(headings.ITEM, named[1])
    marks = (headings.CHOICE, *headings.MARK) if reading.key else (*headings.MARK, headings.CHOICE)
    mark = column(marks, named[2])
    student, item, mark = _three_columns(first, [student, item, mark], used, reading)
    is_surname = headings.means(header[student], headings.LAST_NAME)
    person = [column(headings.FIRST_NAME) if is_surname else None, student]
    roles = (headings.FIRST_NAME, headings.FULL_NAME, headings.LAST_NAME)
    names = [each for role in roles if (each := column(role)) is not None]
    is_problem = headings.plain(header[item]).startswith("problem") and not named[1]
    step = column("step(name|id)?") if is_problem else None
    right = column(headings.KEY) if headings.means(header[mark], headings.CHOICE) else None
    full = column(headings.FULL_MARKS)
    times = _time_columns(first, column, reading)
    wording = column((f"(?!label|title|description){headings.WORDING}", "question"))
    skill = column(headings.SKILL)
    maps = {header[skill]: [skill]} if skill is not None else {}
    maps |= kc_models(header)
    used += [each for columns in maps.values() for each in columns]
    unused = [c for c in range(first.width) if c not in used[len(reading.ignore) :] and header[c]]
    reading.put_aside("other columns", map(first.name_of, unused))
    if [headings.plain(header[c]) for c in (student, item, mark)] != ["student", "item", "correct"]:
        reading.layout += f" ({', '.join(map(first.name_of, (student, item, mark)))})"
    for table in sheet.blocks():
        table = _without_margins(table.filled(), student, item, reading)
        require_even_rows(table, reading)
        items = table.distinct(item, step, joiner=" / ")
        points, out_of, worth, keys = _points(table, mark, right, items, reading)
        if full is not None:
            stated = table.mapped(cells.number, full, np.float32)
            if (bad := ~(stated >= 0) & ~table.mapped(cells.is_blank, full, bool)).any():
                raise InputError(
                    f"{table.place(int(bad.argmax()), full)}. Give a number of points."
                )
            points = np.where(stated == 0, cells.UNSEEN, points)
            out_of = np.where(np.isnan(out_of), stated, out_of)
        block = Log(
            table=table,
            students=table.distinct(*person),
            items=items,
            points=points,
            out_of=None if np.isnan(out_of).all() else out_of,
            time_columns=times,
            copy_column=skill,
            wording_column=wording,
            skill_columns=maps,
            option_column=None if reading.key is None and right is None else mark,
            keys=keys,
            name_columns=names,
        ).block(reading)
        yield replace(block, full_marks=worth)


def kc_models(header: Sequence[str]) -> dict[str, list[int]]:
    """Return the columns of each of DataShop's skill models."""
    models: dict[str, list[int]] = {}
    for column, heading in enumerate(header):
        if found := _KC_MODEL.fullmatch(heading):
            models.setdefault(found[1], []).append(column)
    return models


def _three_columns(
    table: Table, found: list[int | None], used: list[int], reading: Reading
) -> list[int]:
    """Return the columns of the student, the item and the mark."""
    roles = list(compress(("student", "item", "mark"), (each is None for each in found)))
    free = [column for column in range(table.width) if column not in used]
    if len(free) != len(roles) and roles:
        raise InputError(
            f"Each row looks like one answer, but no heading says which column is the {roles[0]}. "
            f"Name it with --{roles[0]}-column. The columns are {listed(table.header, 12)}."
        )
    if roles:
        guesses = (
            f"{quoted(table.name_of(c))} as the {role}" for c, role in zip(free, roles, strict=True)
        )
        reading.warn(f"Each row was read as one answer, with {listed(guesses)}.")
        used += free
    spare = iter(free)
    return [next(spare) if each is None else each for each in found]


def _time_columns(table: Table, column: Callable[[str], int | None], reading: Reading) -> list[int]:
    if (stamp := column(headings.TIME[0])) is not None:
        return [stamp]
    date, time = column(headings.TIME[1]), column(headings.TIME[2])
    if time is not None and np.isfinite(values := table.mapped(cells.number, time, float)).any():
        if date is not None:
            return [date]
        if (order := column(headings.TIME[3])) is not None:
            return [order]
        reading.may_be_duration = bool(
            np.nanmax(values) < 1e5 and (np.diff(values) < 0).mean() > 0.3
        )
    if date is not None or time is not None:
        return [each for each in (date, time) if each is not None]
    order = column(headings.TIME[3])
    # An attempt's number orders it only among the attempts at the same item.
    if order is None and reading.attempt != "all":
        order = column(headings.ATTEMPT)
    return [] if order is None else [order]


def _without_margins(table: Table, student: int, item: int, reading: Reading) -> Table:
    """Take out totals, notes and repeats of the header."""
    heading = np.flatnonzero(table.texts == table.name_of(item))
    aside = np.isin(table.codes[:, item], heading) & (
        table.column(student) == table.name_of(student) if len(heading) else False
    )
    nameless = np.flatnonzero((table.codes[:, item] == 0) | (table.codes[:, student] == 0))
    for row in nameless[:1000]:
        label = next(filter(None, table.row(row)))
        aside[row] = label.startswith("#") or headings.means(label, headings.SUMMARY_ROW)
    reading.put_aside("rows that are not answers", (f"row {n}" for n in table.rows[aside]))
    return table.take(~aside) if aside.any() else table


def _points(
    table: Table, mark: int, right: int | None, items: Named, reading: Reading
) -> tuple[Floats, Floats, dict[str, float], dict[str, str]]:
    """Return each row's points and what they are out of, and the full marks in a key."""
    if reading.key is None and right is None:
        return (
            cells.read_points(table, [mark], reading)[:, 0],
            cells.read_out_of(table, [mark])[:, 0],
            {},
            {},
        )
    chosen, options = table.distinct(mark)
    worth: dict[str, float] = {}
    if reading.key is None:
        key, keys = table.distinct(right)
        reading.choose(f"scored against '{table.name_of(right or 0)}'")
    else:
        key, names = items
        places = reading.key.on(names, {}, reading)
        if unkeyed := list(compress(names, places < 0)):
            reading.warn(f"Not in the key, so left unanswered: {listed(map(quoted, unkeyed))}.")
        found = iter(reading.key.right_options(places[places >= 0], options, reading))
        keys = [next(found) if at >= 0 else "" for at in places]
        if marks := reading.key.full_marks:
            worth = {name: marks[at] for name, at in zip(names, places, strict=True) if at >= 0}
    points = scored(chosen, options, key, keys, reading)
    return (
        points,
        np.zeros_like(points),
        worth,
        {} if reading.key is None else dict(zip(items[1], keys, strict=True)),
    )
