"""The columns that open both of Moodle's quiz reports."""

import numpy as np

from skillmine.core.words import quoted
from skillmine.files import headings
from skillmine.files.cells import is_blank
from skillmine.files.platforms import _common as common
from skillmine.files.reading import Reading
from skillmine.files.table import Table

# A quiz may be set to show no decimals, but a teacher's own sheet also has "Total /20".
GRADE = r"\D+/ ?\d+[.,]\d+|(?:grade|bewertung|note|nota|calificación|cijfer)/\d+"
_STARTED = "started(on)?|begonnen(am)?|commence(le)?|comenzado(el)?|iniciado(em)?|gestart(op)?"


def attempts_of(table: Table, grade: int, reading: Reading) -> Table:
    """Drop the averages: rows with a label, and nothing else before the grade."""
    common.set_aside_details(table.header[: grade + 1], reading)
    lead = ~table.mapped(is_blank, slice(grade), bool)
    averages = lead.sum(axis=1) <= 1
    labels = [next(filter(None, table.row(row))) for row in np.flatnonzero(averages)]
    reading.put_aside("summary rows", map(quoted, labels))
    return table.take(~averages)


def people(table: Table, grade: int) -> tuple[list[str], list[str]]:
    """Return ids and names. Each row is an attempt, so failing all else the name is the id."""
    names = common.names_in(table, range(grade))
    roles = (headings.FIRST_NAME, headings.LAST_NAME)
    if grade > 3 and any(headings.find(table.header, role) is None for role in roles):
        names = table.joined(1, 0) if headings.plain(table.header[0]) != "name" else names
    login = common.column_called(table, "username|idnumber")
    return common.first_filled(common.emails_in(table, range(grade)), login, names), names


def started(table: Table) -> list[int | None]:
    return [headings.find(table.header, _STARTED)]
