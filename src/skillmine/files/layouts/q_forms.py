"""The forms in which people write down which item needs which skill."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skillmine.core.arrays import Ints
from skillmine.core.errors import InputError
from skillmine.core.words import listed, quoted
from skillmine.files import headings
from skillmine.files.cells import BLANK, is_blank, mark, number
from skillmine.files.header import read_table, require_even_rows
from skillmine.files.layouts.log import kc_models
from skillmine.files.names import match, spelling
from skillmine.files.options import Source
from skillmine.files.reading import Reading
from skillmine.files.skill_maps import q_of_pairs
from skillmine.files.table import Table

_LIKELY_SHEET = r"q|q[ ._-]?matrix|tags|skills|topics|locks"
_NUMBERED_SKILL = "(skill|kc|attribute|tag|topic)\\d+"
_OUTSIDE_BRACKETS = r"(?![^(\[]*[)\]])"
_ABOUT_ITEM = (
    headings.ROW_NUMBER, headings.FULL_MARKS, headings.KEY, *headings.ITEM,
    "id|order|position|page|part|section|level|weight|difficulty|pvalue|dok",
)  # fmt: skip
_STRAY = -1


class Links(NamedTuple):
    items: list[str]  # empty where there are no names
    skills: list[str]
    cells: Ints  # item x skill, 0 or 1


def read_links(
    source: Source,
    items: Sequence[str],
    wording: Mapping[str, str],
    reading: Reading,
    *,
    blank_is_name: bool = False,
) -> Links:
    """Read any form. The known `items` tell which way round it is."""
    table = read_table(_as_table(source), reading, _LIKELY_SHEET, _has_item_and_skill)
    if not len(table) and not (table.header and match(table.header[:1], items)[0] >= 0):
        raise InputError("There is a header but no row under it.")

    def found(names: Iterable[str]) -> int:
        distinct = set(names)
        if not items or distinct <= {"", "0", "1"}:  # the 1 of a 0/1 column is not question 1
            return 0
        return int((match(distinct, items, wording) >= 0).sum())

    header = table.header
    label = headings.find(header, headings.ITEM)
    if label is None or (items and not found(table.column(label))):
        label = max(
            range(min(table.width, 4)), key=lambda c: (found(table.column(c)), c == label, -c)
        )
    flags = table.mapped(_flag, slice(None), np.int8)
    filled = table.codes != 0
    is_flags = (flags != _STRAY).sum(axis=0, where=filled) > filled.sum(axis=0) / 2
    others = np.arange(table.width) != label
    listing = (
        headings.find(header, headings.SKILL, [label]) is not None and is_flags[others].sum() < 2
    )
    if headings.means(header[0] if header else "", headings.SKILL) and found(header[1:]):
        listing = False
    is_table = is_flags[others if table.width > 1 else slice(None)].any() or (
        table.width > 2
        and not _has_item_and_skill(header)
        and _is_weights(table, np.flatnonzero(others))
    )
    if kc_models(header) or listing or not is_table:
        if (
            header
            and label < len(header)
            and not _has_item_and_skill(header)
            and found([header[label]])
        ):
            table = table.with_header_as_row()
        return _from_list(table, label, reading, blank_is_name)
    require_even_rows(table, reading)
    labelled = (
        not is_flags[label]
        or ((flags[:, label] == _STRAY).any() and len(set(table.column(label))) == len(table))
        or headings.means(header[label] if header else "-1", (*headings.ITEM, *headings.SKILL))
    )
    links = _from_table(table, label if labelled else None, flags, reading)
    across, down = found(links.skills), found(links.items)
    if across or down:
        turned = across > down
    elif header and headings.means(header[0], (*headings.SKILL, *headings.ITEM)):
        turned = headings.means(header[0], headings.SKILL)
    else:
        turned = links.cells.shape[0] != len(items) == links.cells.shape[1]
    return _distinct(Links(links.skills, links.items, links.cells.T) if turned else links)


def _as_table(source: Source) -> Source:
    """Turn {item: skills} and [(item, skill), ...] into a list with headings."""
    if isinstance(source, Mapping | pd.Series):
        pairs = [
            (item, skill)
            for item, skills in source.items()
            for skill in ((list(skills) or [""]) if pd.api.types.is_list_like(skills) else [skills])
        ]
        return pd.DataFrame(pairs, columns=["item", "skill"], dtype=object)
    if isinstance(source, list | tuple | set) and source and all(map(_is_pair, source)):
        return pd.DataFrame(list(source), columns=["item", "skill"], dtype=object)
    return source


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[0], str)


def _has_item_and_skill(header: Sequence[str]) -> bool:
    skill = headings.find(header, (*headings.SKILL, _NUMBERED_SKILL))
    return skill is not None and headings.find(header, headings.ITEM) is not None


def _is_weights(table: Table, columns: Ints) -> bool:
    """Tell loadings or probabilities from the numbers of skills."""
    values = table.mapped(number, columns, float)
    return bool(np.isfinite(values).all() and (values % 1).any())


def _flag(text: str) -> int:
    value = 1 if text.casefold() == "x" else 0 if text == "" else mark(text)[0]
    return (
        int(value) if value in (0, 1) else 0 if value == BLANK and text in "-\u2013—." else _STRAY
    )


def _from_table(table: Table, label: int | None, flags: Ints, reading: Reading) -> Links:
    """Read a 0/1 table as it stands, without its totals and its columns of text."""
    names = [] if label is None else list(table.column(label))
    rows = np.ones(len(table), dtype=bool)
    if label is not None:
        for row in np.flatnonzero((flags == _STRAY).sum(axis=1) > 1):
            rows[row] = not headings.means(names[row], headings.SUMMARY_ROW)
        rows &= ~table.mapped(
            lambda text: text.startswith("# ") or text.casefold() == "total", label, bool
        )
        rows &= table.codes.any(axis=1)
    table, flags = table.take(rows), flags[rows]
    names = [name for name, kept in zip(names, rows, strict=False) if kept]
    if "" in names:
        raise InputError(f"Row {table.rows[names.index('')]} has no name. Name it, or delete it.")
    columns, text = [], []
    for column in range(table.width):
        stray, heading = flags[:, column] == _STRAY, table.header[column] if table.header else ""
        filled = table.codes[:, column] != 0
        if column == label or not (filled.any() or heading or not any(table.header)):
            continue
        if headings.plain(heading) == "total" or (
            stray.any() and headings.means(heading, headings.TOTAL)
        ):
            continue
        # A skill's column may wrongly hold weights, so numbers go only under a telling heading.
        words = stray & np.isnan(table.mapped(number, column, float))
        described = headings.means(heading, _ABOUT_ITEM) and (heading or column == 0)
        if stray.any() and (words.sum() == filled.sum() > 1 or described):
            text.append(table.name_of(column))
        elif stray.any():
            raise InputError(
                f"{table.place(int(stray.argmax()), column)}, where 0 or 1 belongs. Put 1 if the "
                "item needs the skill, and 0 or nothing if it does not."
            )
        elif not heading and any(table.header[1:]):
            raise InputError(
                f"{table.place(int(filled.argmax()), column)}, which has no heading. "
                "Name it, or delete it."
            )
        else:
            columns.append(column)
    if text:
        reading.warn(f"Left out of Q for not holding 0 or 1: {listed(map(quoted, text))}.")
    across = [table.header[column] for column in columns] if table.header else []
    return Links(names, across if any(across) else [], flags[:, columns])


def _distinct(links: Links) -> Links:
    if twice := [name for name, count in Counter(links.skills).items() if count > 1]:
        raise InputError(f"The skill {listed(map(quoted, twice))} appears twice. Rename or merge.")
    if len(set(links.items)) == len(links.items):
        return links
    first: dict[str, int] = {}
    for row, item in enumerate(links.items):
        if (links.cells[first.setdefault(item, row)] != links.cells[row]).any():
            raise InputError(
                f"The item {quoted(item)} appears twice, with different skills. Keep one."
            )
    return Links(list(first), links.skills, links.cells[list(first.values())])


def _from_list(table: Table, label: int, reading: Reading, blank_is_name: bool) -> Links:
    table = table.filled()
    columns, names = _skill_columns(table, label, reading), list(table.column(label))
    if kc_models(table.header) and (step := headings.find(table.header, "stepname")) is not None:
        above = (headings.find(table.header, role) for role in ("problemhierarchy", "problemname"))
        position, steps = table.distinct(*above, step, joiner=" / ")
        names = [steps[each] for each in position]
    if not columns and not blank_is_name:
        raise InputError("There is only one column. Give the columns item and skill.")
    if "" in names and not blank_is_name:
        raise InputError(
            f"Row {table.rows[names.index('')]} has no item. Name it, or delete the row."
        )
    cells = table.texts[table.codes[:, columns]]
    several = not kc_models(table.header) and (
        blank_is_name or (len(set(names)) == len(names) and len(columns) == 1)
    )
    split = _splits(set(cells.ravel()), several, reading)
    pairs = [
        (name, skill)
        for name, row in zip(names, cells, strict=True)
        for skill in [each for text in row for each in split[text]] or [""] * blank_is_name
    ]
    q = q_of_pairs(_one_spelling(pairs, reading), pd.Index(list(dict.fromkeys(names)), dtype=str))
    return Links(list(q.index), list(q.columns), q.to_numpy())


def _skill_columns(table: Table, label: int, reading: Reading) -> list[int]:
    header = table.header or ("",) * table.width
    others = [column for column in range(table.width) if column != label]
    if models := kc_models(header):
        name, columns = next(iter(models.items()))
        if len(models) > 1:
            reading.warn(f"Q has several KC models, and the first was read: '{name}'.")
        return columns
    best = headings.find(header, (*headings.SKILL, _NUMBERED_SKILL), [label])
    if best is None:
        filled = [column for column in others if table.codes[:, column].any()]
        if len([column for column in filled if header[column]]) > 1:
            raise InputError(
                "This is neither a table of 0 and 1 nor a list with a column called skill. "
                f"Its columns are {listed(header)}. Rename the one that names the skills."
            )
        return filled

    def stem(column: int) -> str:
        return headings.plain(header[column]).rstrip("0123456789")

    # Unquoted commas spread an item's skills over further columns that have no heading.
    columns = [
        c
        for c in others
        if stem(c) == stem(best) or (c > best and not any(header[best + 1 : c + 1]))
    ]
    if rivals := [
        header[c] for c in others if c not in columns and headings.means(header[c], headings.SKILL)
    ]:
        reading.warn(
            f"Q's skills are those in '{header[best]}', not {listed(map(quoted, rivals))}."
        )
    return columns


def _splits(texts: set[str], several: bool, reading: Reading) -> dict[str, list[str]]:
    """Return the skills in each cell. Where items have a row for each skill, only ~~ splits."""

    def pieces(text: str, separator: str) -> list[str]:
        return [piece.strip() for piece in re.split(separator, text) if not is_blank(piece.strip())]

    if not several or any("~~" in text for text in texts):
        return {text: pieces(text, "~~") for text in texts}
    split = {text: pieces(text, f"[;|]{_OUTSIDE_BRACKETS}") for text in texts}
    if any(len(skills) > 1 for skills in split.values()):
        return split
    # A comma may belong to a name. It separates if one of the pieces occurs elsewhere.
    split = {text: pieces(text, f",{_OUTSIDE_BRACKETS}") for text in texts}
    uses = Counter(piece.casefold() for skills in split.values() for piece in skills)
    whole = sorted(
        t for t, s in split.items() if len(s) > 1 and all(uses[p.casefold()] == 1 for p in s)
    )
    if whole:
        reading.warn(
            f"Read as one skill each: {listed(map(quoted, whole))}. To give an item several "
            "skills, separate them with a semicolon."
        )
    return split | {text: [text] for text in whole}


def _one_spelling(pairs: list[tuple[str, str]], reading: Reading) -> list[tuple[str, str]]:
    """Join typed tags that are spelt almost alike, under their commonest spelling."""
    commonest: dict[str, str] = {}
    usual = {
        skill: commonest.setdefault(spelling(skill) if len(skill) > 2 else skill, skill)
        for skill, _ in Counter(skill for _, skill in pairs).most_common()
    }
    if changed := [f"{quoted(old)} as {quoted(new)}" for old, new in usual.items() if old != new]:
        reading.warn(f"Some skills are spelt almost alike, so Q was read with {listed(changed)}.")
    return [(item, usual[skill]) for item, skill in pairs]
