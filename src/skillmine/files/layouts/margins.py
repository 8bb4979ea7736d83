"""The rows of a wide sheet that are not students: keys, full marks, wording, averages."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from skillmine.core.arrays import Bools, Floats
from skillmine.core.errors import InputError
from skillmine.core.words import quoted
from skillmine.files import cells, headings
from skillmine.files.reading import Reading
from skillmine.files.table import Table

_LABELS = {
    "key": (headings.KEY,),
    "full marks": (headings.FULL_MARKS, "total(possible|available)(points|marks)?"),
    "points": (headings.POINTS,),
    "summary": (headings.SUMMARY_ROW,),
    "wording": (headings.WORDING, "questions?"),
    "skills": headings.SKILL,
}
_FOOTER_ROWS = 20
_STATISTIC = "sd|se|min|n|mode|range|var"  # these are also names and initials
_NOT_STUDENTS, _SUMMARIES = "rows that are not students", "summary rows"


@dataclass
class Margins:
    """Takes such rows out of each block of a sheet, and keeps what they say."""

    identity: list[int]  # the columns that name the student
    reading: Reading
    rows: dict[str, list[str]] = field(default_factory=dict)  # by kind
    past_top: bool = False  # an earlier block had students

    def cells(self, kind: str, columns: list[int]) -> list[str]:
        return [self.rows[kind][column] for column in columns] if kind in self.rows else []

    def full_marks(self, items: list[int], names: list[str]) -> list[float]:
        texts = self.cells("full marks", items)
        marks = [cells.mark(text.removeprefix("/"))[0] for text in texts]
        if cells.UNREADABLE in marks:
            at = marks.index(cells.UNREADABLE)
            raise InputError(
                f"The row of full marks has {quoted(texts[at])} under {quoted(names[at])}. "
                "Give a number of points."
            )
        return marks

    def without_labelled(self, table: Table) -> Table:
        """Take out labelled rows, repeats of the header, and rows that are only spacing."""
        if not table.codes.size:
            return table
        dropped = np.zeros(len(table), dtype=bool)
        # Without a column of names, an empty row is a student who answered nothing.
        if self.identity:
            nameless = np.flatnonzero(~table.codes[:, self.identity].any(axis=1))
            blank = table.take(nameless).mapped(cells.is_blank, slice(None), bool)
            dropped[nameless] = blank.all(axis=1)
        first = table.codes[np.arange(len(table)), (table.codes != 0).argmax(axis=1)]
        labels = replace(table, codes=np.column_stack([first, table.codes[:, self.identity]]))
        kinds = labels.mapped(lambda text: _kind_of(text, table.header), slice(None), object)
        for row in np.flatnonzero((kinds != "").any(axis=1)).tolist():
            at = int(np.argmax(kinds[row] != ""))
            kind, label, texts = kinds[row, at], labels.row(row)[at], table.row(row)
            if self._is_student(kind, label, texts, table.header):
                continue
            if kind == "points":
                if texts.count(label) > 1:
                    continue  # a row of units
                on_top = not self.past_top and dropped[:row].all()
                kind = "full marks" if on_top else "summary"
                if on_top:
                    self.reading.choose(f"full marks from row {table.rows[row]}")
            if kind == "key":
                texts[texts.index(label)] = ""
                if self.rows.get(kind, texts) != texts:
                    raise InputError(
                        f"Row {table.rows[row]} is a second key. Put each version of the test "
                        "in a file of its own, with its own key."
                    )
            dropped[row], self.rows[kind] = True, texts
            why = _SUMMARIES if kind == "summary" else _NOT_STUDENTS
            self.reading.put_aside(why, [f"{quoted(label)} (row {table.rows[row]})"])
        self.past_top = True
        if self.identity:
            dropped[self._footer(table, dropped)] = True
        return table.take(~dropped) if dropped.any() else table

    def _footer(self, table: Table, dropped: Bools) -> list[int]:
        """Return the last rows, if they are set apart and hold a note or a further statistic."""
        found: dict[int, str] = {}
        apart = 0
        for row in range(len(table) - 1, max(len(table) - _FOOTER_ROWS, 0), -1):
            texts = list(filter(None, table.row(row)))
            if not dropped[row]:
                label = texts[0] if texts else ""
                is_note = len(texts) == 1 and label.count(" ") >= 2
                is_statistic = "summary" in self.rows and headings.means(label, _STATISTIC)
                if headings.plain(label) == "max":
                    continue
                if not (is_note or is_statistic):
                    break
                found[row] = f"{quoted(label)} (row {table.rows[row]})"
            if dropped[row] or table.rows[row] > table.rows[row - 1] + 1:
                apart = row
        rows = sorted(row for row in found if 0 < apart <= row)
        self.reading.put_aside(_NOT_STUDENTS, (found[row] for row in rows))
        return rows

    def _is_student(self, kind: str, label: str, texts: list[str], header: tuple[str, ...]) -> bool:
        if kind == "header":
            return texts != list(header)
        if not self.identity:
            return kind == "summary" and self.reading.key is not None  # an option may be 'mean'
        if headings.plain(label) == "max":
            return True  # until its marks have been seen
        # Someone with the surname Key also has a first name or an id.
        others = {texts[column] for column in self.identity} - {label, "0"}
        return any(
            headings.plain(text) == "max" or not (_kind_of(text, ()) or cells.is_blank(text))
            for text in others
        )

    def without_further_headers(self, table: Table, columns: list[int]) -> Table:
        """Take out unlabelled rows of text under the header: item names, wording or units."""
        while len(table) > 1 and table.header:
            text = (
                cells.raw_points(table.take(slice(20)), columns, self.reading) == cells.UNREADABLE
            )
            row, number, header = table.row(0), table.rows[0], table.header
            roles = (*headings.STUDENT_ID, headings.FULL_NAME)
            someone = any(row[c] and not headings.means(row[c], roles) for c in self.identity)
            if someone or text[0].sum() < max(2, 0.6 * len(columns)) or text[-1].mean() > 0.5:
                break
            above, below = ({line[column] for column in columns} - {""} for line in (header, row))
            if len(below) > len(above):
                header = tuple(new or old for new, old in zip(row, header, strict=True))
                self.reading.choose(f"item names from row {number}")
            else:
                if len(below) > len(columns) / 2:
                    self.rows["wording"] = row
                self.reading.put_aside("further header rows", [f"row {number}"])
            table = replace(table.take(slice(1, None)), header=header)
        return table

    def without_bare_maximum(self, table: Table, items: list[int]) -> Table:
        """Take out a first or last row 'Max' if it tops the rest; otherwise Max is a student."""
        for row in {0, len(table) - 1} if len(table) > 1 else ():
            labels = {headings.plain(table.row(row)[column]) for column in self.identity}
            if labels - {""} != {"max"}:
                continue
            marks, number = self._marks(table, items), table.rows[row]
            if (marks[row] > 0).all() and (marks[row] >= marks).mean() > 0.95:
                self.rows["full marks"] = table.row(row)
                self.reading.put_aside(_NOT_STUDENTS, [f"'Max' (row {number})"])
                self.reading.warn(f"Row {number}, 'Max', was read as full marks, not as a student.")
                return table.take(np.arange(len(table)) != row)
        return table

    def without_unlabelled_summary(self, table: Table, items: list[int]) -> Table:
        """Take out last rows that hold the sums or means of the rows above."""
        answered = np.isfinite(cells.raw_points(table, items, self.reading))
        marks, filled = self._marks(table, items), np.flatnonzero(answered.any(axis=1))
        for count in (2, 1):
            body, last = filled[:-count], filled[-count:]
            if len(body) < 4:
                continue
            sums = marks[body].sum(axis=0)
            means = sums / np.maximum(answered[body].sum(axis=0), 1)
            fits = [
                (np.abs(marks[last] - summary) <= rounding).all(axis=1)
                for summary, rounding in ((sums, 0.01), (means, 0.051), (100 * means, 0.51))
            ]
            unusual = ~np.isin(marks[last], marks[body]).all(axis=1)
            if (np.any(fits, axis=0) & unusual).all():
                self.reading.put_aside(_SUMMARIES, (f"row {n}" for n in table.rows[last]))
                rows = np.arange(len(table))
                return table.take(~np.isin(rows, last) if self.identity else rows <= body[-1])
        return table

    def _marks(self, table: Table, items: list[int]) -> Floats:
        points = cells.raw_points(table, items, self.reading)
        return np.where(np.isfinite(points), points, 0)


def _kind_of(label: str, header: tuple[str, ...]) -> str:
    if label and header[:1] == (label,):
        return "header"
    if len(label) < 3 or label[-1].isdigit():
        return ""
    if re.fullmatch(r"[-=_`]{3,}", label):
        return "rule"
    return next((kind for kind, role in _LABELS.items() if headings.means(label, role)), "")
