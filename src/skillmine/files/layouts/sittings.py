"""Tables with a row for each sitting of a test: who sat it, and which sitting counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from skillmine.core.arrays import Floats, Ints
from skillmine.core.errors import InputError
from skillmine.core.words import counted, listed, quoted
from skillmine.files.background import background_of
from skillmine.files.cells import BLANK, is_blank
from skillmine.files.entries import Block, Entries
from skillmine.files.reading import Reading
from skillmine.files.table import Table, made_distinct
from skillmine.files.times import read_times


@dataclass(kw_only=True, eq=False)
class Sittings:
    table: Table
    items: Sequence[str]
    points: Floats  # row x item, BLANK or UNSEEN where there are none
    ids: Sequence[str] = ()  # each row's; rows with one id are attempts by one student
    names: Sequence[str] = ()  # each row's; shown in place of the id
    out_of: Floats | None = None  # row x item
    full_marks: Sequence[float] = ()
    wording: Sequence[str] = ()
    time_columns: Sequence[int | None] = ()  # the first that is present puts attempts in order
    newest_first: bool = False
    chosen: Ints | None = None  # row x item, the options as positions in the table's texts
    keys: Sequence[str] = ()
    names_beside: Sequence[str] = ()  # each row's, where its id is what is shown

    def block(self, reading: Reading, roll: "Roll | None" = None) -> Block:
        students, student = self._students(reading, roll or Roll())
        points = self.points
        background = background_of(self.table, student, students, reading)
        names = {
            students[at]: name for at, name in zip(student, self.names_beside, strict=False) if name
        }
        rows: Ints = np.arange(len(student))
        if len(students) < len(rows):
            rows = self._counted_rows(students, student, reading)
            student, order = pd.factorize(student[rows])
            students, points = [students[each] for each in order], points[rows]
        if reading.blank == "wrong":
            points = np.where(points == BLANK, 0, points)
        row, item = np.nonzero(np.isfinite(points))
        items = self._items(reading)
        return Block(
            students,
            items,
            Entries(
                student[row].astype(np.int32),
                item.astype(np.int32),
                points[row, item].astype(np.float32),
                None if self.out_of is None else self.out_of[rows[row], item].astype(np.float32),
                option=None if self.chosen is None else self.chosen[rows[row], item],
            ),
            options=list(self.table.texts) if self.chosen is not None else (),
            keys=dict(zip(items, self.keys, strict=False)),
            names=names,
            background=background,
            full_marks=dict(zip(items, self.full_marks, strict=False)),
            wording=dict(zip(items, self.wording, strict=False)),
        )

    def _items(self, reading: Reading) -> list[str]:
        items = made_distinct(self.items)
        if renamed := [new for new, old in zip(items, self.items, strict=True) if new != old]:
            reading.warn(
                "Some items share a name, so the later ones were numbered: "
                f"{listed(map(quoted, renamed))}."
            )
        return items

    def _students(self, reading: Reading, roll: "Roll") -> tuple[list[str], Ints]:
        count, start = len(self.points), roll.rows
        roll.rows += count
        if not self.ids and not self.names:
            return [str(start + row + 1) for row in range(count)], np.arange(count)
        people: dict[tuple[str, str, int], int] = {}
        student = np.empty(count, dtype=int)
        pairs = zip(self.ids or [""] * count, self.names or [""] * count, strict=True)
        for row, (key, name) in enumerate(pairs):
            # Namesakes are as likely as attempts, unless the user has spoken of attempts.
            alone = not key and not (name and reading.attempt)
            student[row] = people.setdefault((key, name, row if alone else -1), len(people))
        shared = Counter(name for _, name, _ in people)
        labels = [
            f"{name} ({key})" if name and key and shared[name] > 1 else name or key
            for key, name, _ in people
        ]
        namesakes, nameless = [], []
        for position, (_, _, row) in enumerate(people):
            if not labels[position]:
                labels[position] = f"row {self.table.rows[row]}"
                nameless.append(labels[position])
            elif row >= 0:
                roll.names[labels[position]] += 1
                if (nth := roll.names[labels[position]]) > 1:
                    labels[position] += f" ({nth})"
                    namesakes.append(labels[position])
        if namesakes:
            reading.warn(
                "Some rows share a name and have no id, and were kept as different students: "
                f"{listed(map(quoted, namesakes))}. If they are attempts, give --attempt first."
            )
        if nameless:
            reading.warn(f"Students with no name are called by their row: {listed(nameless)}.")
        return made_distinct(labels), student

    def _counted_rows(self, students: list[str], student: Ints, reading: Reading) -> Ints:
        """Count one whole sitting for each student, never answers from several."""
        attempt, answered = reading.attempt or "first", np.isfinite(self.points)
        order = (
            self._in_order(reading)
            if attempt != "best"
            else np.argsort(-np.where(answered, self.points, 0).sum(axis=1), kind="stable")
        )
        if attempt == "all":
            return order
        order = order[::-1] if attempt == "last" else order
        order = order[np.argsort(~answered[order].any(axis=1), kind="stable")]
        rows = np.sort(order[np.unique(student[order], return_index=True)[1]])
        others = np.setdiff1d(order, rows)
        who = [students[each] for each in student[others]]
        numbers = self.table.rows[others]
        reading.put_aside("other attempts", map("{} (row {})".format, who, numbers))
        reading.repeats += int(answered[others].sum())
        reading.choose(f"the {attempt} attempt counts")
        if not reading.attempt:
            reading.warn(
                f"{counted(len(set(who)), 'student')} had more than one row, and the first "
                f"attempt counts: {listed(dict.fromkeys(who))}. See --attempt."
            )
        return rows

    def _in_order(self, reading: Reading) -> Ints:
        rows = np.arange(len(self.points))[:: -1 if self.newest_first else 1]
        for column in self.time_columns:
            if column is not None:
                try:
                    times = read_times(self.table, [column], reading)
                except InputError as error:
                    reading.warn(f"Attempts were taken in the order of the rows. {error}")
                    break
                return rows[np.argsort(times[rows], kind="stable")]
        return rows


@dataclass
class Roll:
    """What the earlier blocks of a file have held."""

    rows: int = 0
    names: Counter[str] = field(default_factory=Counter)


def of_one_version(table: Table, column: int, reading: Reading) -> Table:
    """Keep one version of a test, since a column may hold another question in each."""
    versions = table.column(column)
    found = sorted({version for version in versions if not is_blank(version)})
    if reading.key_version is None:
        if len(found) > 1:
            raise InputError(
                f"'{table.name_of(column)}' mixes the versions {listed(found)}, so one column may "
                f"hold different questions. Give --key-version {found[0]} to read one version, "
                "or --key-version all if the questions are in the same order in all."
            )
        return table
    wanted = str(reading.key_version)
    if wanted == "all":
        reading.choose("versions are pooled")
        return table
    if wanted not in found:
        raise InputError(f"There is no version '{wanted}'. Choose from {listed(found)}.")
    reading.choose(f"version {wanted} only")
    reading.put_aside("rows of other versions", table.rows[versions != wanted])
    return table.take(versions == wanted)
