"""Learning platforms' exports. Each module here is one layout, found by being here.

A module has `NAME`, `matches(header) -> bool`, and `read(table, reading)`, which returns
`Sittings` (a row for each sitting) or `Log` (a row for each answer). With `IN_BLOCKS = True`,
`read` is called on each block of a large file, and otherwise on the whole.
"""

import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np

from skillmine.core.errors import InputError
from skillmine.core.words import quoted
from skillmine.files import headings
from skillmine.files.cells import UNREADABLE, is_blank, mark
from skillmine.files.entries import Block
from skillmine.files.header import require_even_rows
from skillmine.files.layouts.sittings import Sittings
from skillmine.files.reading import Reading
from skillmine.files.table import Sheet, Table


def platform_of(header: Sequence[str]) -> ModuleType | None:
    return next(
        (platform for platform in _platforms() if header and platform.matches(header)), None
    )


def read_export(platform: ModuleType, sheet: Sheet, reading: Reading) -> Iterator[Block]:
    reading.layout = platform.NAME
    if reading.key is not None and not getattr(platform, "TAKES_KEY", False):
        raise InputError(f"A {platform.NAME} file is already marked. Leave --key out.")
    in_blocks = getattr(platform, "IN_BLOCKS", False)
    for table in sheet.blocks() if in_blocks else [_without_added_rows(sheet.whole(), reading)]:
        table = table.filled()
        require_even_rows(table, reading)
        found = platform.read(table, reading)
        if reading.student_column:
            column = headings.named(table.header, reading.student_column)
            if isinstance(found, Sittings):
                found.ids, found.names = list(found.table.column(column)), ()
            else:
                found.students = found.table.distinct(column)
        block = replace(found.block(reading), from_platform=True)
        yield _without_ignored(block, table.header, reading)


def _without_added_rows(table: Table, reading: Reading) -> Table:
    """Drop the totals and averages that someone added: a label with only numbers beside it."""
    texts = table.mapped(lambda text: mark(text)[0] == UNREADABLE, slice(None), bool)
    kept = np.asarray(~table.mapped(is_blank, slice(None), bool).all(axis=1))
    for row in np.flatnonzero(texts.sum(axis=1) == 1).tolist():
        label = table.row(row)[int(texts[row].argmax())]
        if label == next(filter(None, table.row(row))) and headings.means(
            label, headings.SUMMARY_ROW
        ):
            kept[row] = False
            reading.put_aside("summary rows", [quoted(label)])
    if not kept.any():
        raise InputError("There is a header but no row of answers under it.")
    return table.take(kept)


def _without_ignored(block: Block, header: Sequence[str], reading: Reading) -> Block:
    """Drop the items that the user asked to ignore, by the names that `read` shows."""
    ignored = [name for name in reading.ignore if name in block.items]
    for name in set(reading.ignore) - set(ignored):
        headings.named([*block.items, *header], name)
    if not ignored:
        return block
    reading.put_aside("ignored columns", ignored)
    kept = np.array([name not in ignored for name in block.items])
    entries = block.entries.take(kept[block.entries.item])
    entries.item = (np.cumsum(kept, dtype=np.int32) - 1)[entries.item]
    tags = {
        name: [pair for pair in pairs if pair[0] not in ignored]
        for name, pairs in block.tags.items()
    }
    return replace(
        block,
        items=[name for name in block.items if name not in ignored],
        entries=entries,
        tags=tags,
    )


@cache
def _platforms() -> list[ModuleType]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return [import_module(f"{__name__}.{name}") for name in names if not name.startswith("_")]
