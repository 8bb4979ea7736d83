"""A row for each student and a column for each item, with whatever people put around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from skillmine.core.errors import InputError
from skillmine.core.words import listed, quoted
from skillmine.files import cells, headings
from skillmine.files.entries import Block
from skillmine.files.header import require_even_rows, with_header
from skillmine.files.item_files import scored
from skillmine.files.layouts.columns import Identity, identity_of, item_columns, other_columns
from skillmine.files.layouts.margins import Margins
from skillmine.files.layouts.sittings import Roll, Sittings, of_one_version
from skillmine.files.reading import Reading
from skillmine.files.table import Sheet, Table

# Only after a short label, since a question's own wording may end in "6 / 2".
_POINTS_IN_HEADING = re.compile(
    r"((?:[^\W\d]+[. ]{0,2})?\d[\w.]{0,5}) ?(?: / ?([\d.,]+)"
    r"|[(\[](?:(?:/|max\.?:?|out of) ?([\d.,]+)|([\d.,]+) ?(?:pts?|points?|marks?|p)\.?)[)\]])",
    re.IGNORECASE,
)


@dataclass
class _Items:
    columns: list[int]
    keys: list[str] = field(default_factory=list)  # empty where the cells are marks
    full_marks: list[float] = field(default_factory=list)


def read_wide(sheet: Sheet, reading: Reading) -> Iterator[Block]:
    reading.layout = "a row for each item" if reading.items_in_rows else "a row for each student"
    sheet = _turned(sheet, reading) if reading.items_in_rows else sheet
    body = Margins([], Reading()).without_labelled(sheet.first)
    identity = identity_of(body if len(body) else sheet.first, reading)
    margins, roll = Margins(identity.columns, reading), Roll()
    first = margins.without_labelled(sheet.first)
    require_even_rows(first, reading)
    columns = other_columns(first, identity, reading)
    if reading.key is not None or "key" in margins.rows:
        items = _keyed_items(first, columns, margins, sheet, reading)
    else:
        first = margins.without_further_headers(first, columns)
        items = _Items(item_columns(first, columns, reading))
        if sheet.is_one_block():
            first = margins.without_unlabelled_summary(first, items.columns)
    later = (block.under(first.header) if first.header else block for block in sheet.rest)
    for table in chain([first], map(margins.without_labelled, later)):
        sittings = _sittings(table, identity, items, margins, reading)
        block = sittings.block(reading, roll)
        skills = zip(block.items, margins.cells("skills", items.columns), strict=False)
        yield replace(
            block,
            wording={
                name: sheet.wording.get(name) or block.wording.get(name, "") for name in block.items
            },
            tags={"skills": [(item, skill) for item, skill in skills if skill]},
            named_items=any(first.header[c] for c in items.columns) if first.header else False,
        )


def _turned(sheet: Sheet, reading: Reading) -> Sheet:
    require_even_rows(sheet.first, reading)
    table = sheet.whole()
    label = headings.find(table.header[:3], headings.ITEM)
    if label is None and table.header and not table.header[0]:
        label = 0
    if label is None:
        return with_header(Sheet(table.transposed()), reading, lambda _: False)
    turned = table.filled().transposed()
    students = "student" if any(table.header[label + 1 :]) else ""
    header = [students, *turned.row(label)[1:]]
    return Sheet(turned.take(slice(label + 1, None)).under(header), headed=True)


def _keyed_items(
    table: Table, columns: list[int], margins: Margins, sheet: Sheet, reading: Reading
) -> _Items:
    key = reading.key
    listed_in_key = set(key.names if key else ())
    columns = [
        c
        for c in columns
        if table.name_of(c) in listed_in_key or not headings.means(table.name_of(c), headings.TOTAL)
    ]
    if key is None:
        columns = [column for column in columns if margins.rows["key"][column]]
        if not columns:
            raise InputError("The key row is empty. Fill in the right options, or delete it.")
        keys = margins.cells("key", columns)
        reading.choose("scored with the key row")
        return _Items(columns, keys)
    names = [table.name_of(column) for column in columns]
    key = key if table.header else replace(key, names=[])
    kept, keys, full_marks = key.for_columns(table, columns, names, sheet.wording, reading)
    return _Items([columns[at] for at in kept], keys, full_marks)


def _sittings(
    table: Table, identity: Identity, items: _Items, margins: Margins, reading: Reading
) -> Sittings:
    columns = items.columns
    skipped = [*columns, *(headings.named(table.header, name) for name in reading.ignore)]
    attempt, time, version = (
        headings.find(table.header, role, skipped)
        for role in (headings.ATTEMPT, headings.TIME[:2], headings.VERSION)
    )
    if version is not None:
        table = _checked_versions(table, version, bool(items.keys), reading)
    if items.keys:
        chosen, keys = table.codes[:, columns], np.arange(len(columns))
        points = scored(chosen, list(table.texts), keys, items.keys, reading)
        out_of = np.zeros_like(points)
    else:
        table = margins.without_bare_maximum(table, columns)
        points = cells.read_points(table, columns, reading)
        out_of = cells.read_out_of(table, columns)
    names, in_headings = _names_and_points(table, columns)
    ids, people = _people(table, identity, attempt is not None)
    return Sittings(
        table=table,
        items=names,
        points=points,
        ids=ids,
        names=people,
        out_of=None if np.isnan(out_of).all() else out_of,
        full_marks=margins.full_marks(columns, names) or items.full_marks or in_headings,
        wording=margins.cells("wording", columns),
        time_columns=(attempt, time),
        chosen=table.codes[:, columns] if items.keys else None,
        keys=items.keys,
        names_beside=table.joined(*identity.names)
        if identity.id is not None and identity.names
        else (),
    )


def _names_and_points(table: Table, columns: list[int]) -> tuple[list[str], list[float]]:
    """Split headings such as 'Q1 (2 marks)', and make up names where there are none."""
    given = [table.header[column] if table.header else "" for column in columns]
    split = [_POINTS_IN_HEADING.fullmatch(heading) for heading in given]
    # '12 / 4' is a question, unless the headings are numbered that way from 1.
    first = re.search(r"\d+", split[0][1]) if split and split[0] else None
    numbered = first and int(first[0]) == 1 and 2 * sum(map(bool, split)) > len(split)
    names, points = [], []
    for number, (heading, found) in enumerate(zip(given, split, strict=True), 1):
        found = found if numbered or " / " not in heading else None
        names.append(found[1] if found else heading or f"item{number}")
        points.append(cells.number(found[found.lastindex or 0]) if found else np.nan)
    return names, points


def _checked_versions(table: Table, column: int, keyed: bool, reading: Reading) -> Table:
    if keyed or reading.key_version is not None or "key" in table.header[column].casefold():
        return of_one_version(table, column, reading)
    if len(versions := [text for text in table.distinct(column)[1] if text]) > 1:
        reading.warn(
            f"'{table.header[column]}' has the values {listed(sorted(versions))}. Each column is "
            "taken to be the same question in all; if it is not, choose one with --key-version."
        )
    return table


def _people(table: Table, identity: Identity, attempts: bool) -> tuple[list[str], list[str]]:
    """Return ids and names. A plain sheet's ids are shown, as they lead back to its rows."""
    names = table.joined(*identity.names) if identity.names else []
    if identity.id is None:
        return names if attempts else [], names
    ids = table.joined(identity.id)
    if not names:
        return ids, []
    owner: dict[str, str] = {}
    for key, name in zip(ids, names, strict=True):
        other = owner.setdefault(key, name) if key and name else name
        if other != name and headings.plain(other) != headings.plain(name):
            raise InputError(
                f"The id {quoted(key)} belongs to both {quoted(other)} and {quoted(name)}. "
                "Correct it, or name another column with --student-column."
            )
    return ids, ["" if key else name for key, name in zip(ids, names, strict=True)]
