"""The one way in for answers."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

import numpy as np
import pandas as pd

from skillmine.core.arrays import Floats
from skillmine.core.errors import InputError
from skillmine.core.progress import announce, checkpoint
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel
from skillmine.files import account, headings, limits
from skillmine.files.attempts import counted_attempts
from skillmine.files.background import with_background
from skillmine.files.choices import with_options
from skillmine.files.entries import Block, Entries, Register
from skillmine.files.formats.opening import opened
from skillmine.files.header import with_header
from skillmine.files.item_files import read_item_file, read_key
from skillmine.files.layouts.log import is_long, looks_long, read_long
from skillmine.files.layouts.sparse import is_sparse, read_sparse
from skillmine.files.layouts.wide import read_wide
from skillmine.files.options import REMEMBERED, ReadOptions, Source
from skillmine.files.platforms import platform_of, read_export
from skillmine.files.reading import Reading, label_of, naming
from skillmine.files.scale import full_marks_of, shares_of
from skillmine.files.skill_maps import skill_maps_of

STUDENTS_PER_PART = 10_000
ANSWERS_IN_MEMORY = 2_000_000  # past this, `read_in_parts` sorts the answers on disk
_LIKELY_SHEET = "raw ?report ?data( data)?|responses"


def read_responses(
    source: Source,
    *,
    group: str | None = None,
    weights: str | None = None,
    like: SavedModel | None = None,
    **options: Unpack[ReadOptions],
) -> Responses:
    """Read answers. The column `group` goes into `groups` under that name, as it was typed.

    With `like`, they are read as that model's answers were, where `options` do not say.
    """
    if isinstance(source, Responses):
        if group:
            headings.named([] if source.groups is None else list(source.groups), group)
        return source
    return read_with_record(source, replace(_reading(options, like), group=group, weights=weights))


def read_with_record(source: Source, reading: Reading) -> Responses:
    """Read the answers, leaving in `reading` the record of what was done."""
    label, register, blocks = label_of(source, "The answers"), Register(), []
    with naming(label):
        for entries in _entries(source, register, reading):
            cure = "Take a sample of the students; score streams files of any length."
            limits.require_within(register.answers, limits.MOST_ANSWERS, "answers", cure)
            blocks.append(entries)
        empty, out_of = _outline(register, reading)
        if len(empty.items) == 1 and not isinstance(reading.full_marks, dict):
            raise InputError(
                f"There is only one item, '{empty.items[0]}'{account.aside(reading)}. Skills show "
                "in how items go together, so give a column for each of several items, or the "
                "columns student, item and correct."
            )
        responses = _filled(empty, Entries.joined(blocks), out_of, register, reading)
    account.warn_of_students(responses, reading)
    account.warn_of_items(responses, reading)
    return account.with_account(responses, label, reading)


def read_in_parts(
    source: Source,
    *,
    like: SavedModel | None = None,
    positions: bool = False,
    **options: Unpack[ReadOptions],
) -> Iterator[Responses]:
    """Yield the answers of successive groups of whole students, however the rows are ordered.

    Every part has all the items. Memory grows with the students' names, not with the answers,
    which wait in a temporary folder. The last part has the account of the whole file, and all
    its warnings; those about constant or unseen items are left out, as scoring does not mind.
    """
    if isinstance(source, Responses):
        yield replace(source, position=np.arange(len(source.share))) if positions else source
        return
    label, register, reading = label_of(source, "The answers"), Register(), _reading(options, like)
    with naming(label), TemporaryDirectory(prefix="skillmine-") as folder:
        held: list[Entries] = []
        for entries in _entries(source, register, reading):
            if positions:
                entries.position = np.arange(register.answers - len(entries), register.answers)
            held.append(entries)
            if register.answers > ANSWERS_IN_MEMORY:
                _spill(Entries.joined(held), Path(folder))
                held = []
        empty, out_of = _outline(register, reading)
        parts = (
            [(0, len(empty.students), held)]
            if held
            else _spilled(Path(folder), len(empty.students))
        )
        answers, absent = 0, []
        for start, stop, blocks in parts:
            entries = Entries.joined(blocks)
            entries.student = entries.student - np.int32(start)
            part = _filled(
                empty.of_students(np.arange(start, min(stop, len(empty.students)))),
                entries,
                out_of,
                register,
                reading,
            )
            answers += len(part.share)
            absent += list(part.students[part.answers_per_student() == 0])
            if stop >= len(empty.students):
                account.warn_of_absent(absent, reading)
            yield account.with_account(
                part, label, reading, min(stop, len(empty.students)), answers
            )


def _reading(options: ReadOptions, like: SavedModel | None) -> Reading:
    if like is None:
        return Reading.of(options)
    given = {name: value for name, value in options.items() if value is not None}
    recalled = {name: value for name, value in like.reading.items() if name not in given}
    full_marks = dict(zip(like.items, like.full_marks, strict=True))
    reading = Reading.of({"full_marks": full_marks} | recalled | given)
    if recalled:
        reading.warn(f"Read as the model's answers were, with its {', '.join(recalled)}.")
    return reading


def _entries(source: Source, register: Register, reading: Reading) -> Iterator[Entries]:
    announce("Reading the answers")
    if reading.key is not None:
        reading.key = read_key(reading.key, reading)
    for block in _blocks(source, reading):
        checkpoint()
        yield register.add(block)


def _blocks(source: Source, reading: Reading) -> Iterator[Block]:
    if is_sparse(source):
        for name in reading.not_items:
            headings.named((), name)
        yield from read_sparse(source, reading)
        return

    def known(header: Sequence[str]) -> bool:
        return not reading.items_in_rows and (bool(platform_of(header)) or is_long(header, reading))

    with opened(source, reading, _LIKELY_SHEET) as sheet:
        sheet = with_header(sheet, reading, known)
        header, by_hand = sheet.first.header, reading.item_column or reading.mark_column
        if not len(sheet.first):
            raise InputError("There is a header but no row of answers under it.")
        if reading.items_in_rows:
            yield from read_wide(sheet, reading)
        elif not by_hand and (platform := platform_of(header)):
            yield from read_export(platform, sheet, reading)
        elif by_hand or is_long(header, reading) or looks_long(sheet.first):
            yield from read_long(sheet, reading)
        else:
            yield from read_wide(sheet, reading)


def _outline(register: Register, reading: Reading) -> tuple[Responses, Floats]:
    """Return the responses without their entries, and what each item's points are out of."""
    if not register.answers:
        raise InputError(
            f"There are no marks{account.aside(reading)}. Give a row for each student and a "
            "column for each item, or the columns student, item and correct."
        )
    if reading.items is not None:
        wording, stated = read_item_file(list(register.items), reading)
        register.wording |= wording
        register.full_marks |= stated
    full_marks, out_of = full_marks_of(register, reading)
    items = pd.Index(list(register.items), dtype=str, name="item")
    nothing = np.empty(0, dtype=np.int32)
    empty = Responses(
        students=pd.Index(list(register.students), dtype=str, name="student"),
        items=items,
        student=nothing,
        item=nothing,
        share=np.empty(0, dtype=np.float32),
        full_marks=full_marks,
        named_items=register.named_items,
        wording=register.wording,
        read_with={
            name: value
            for name in REMEMBERED
            if (value := register.keys if name == "key" else getattr(reading, name))
            and value not in ("all", "unseen", "first")
        },
        skill_maps=skill_maps_of(register.tags, items, reading),
    )
    return with_background(empty, register.background, register.names, reading), out_of


def _filled(
    empty: Responses, entries: Entries, out_of: Floats, register: Register, reading: Reading
) -> Responses:
    entries.points, entries.out_of = shares_of(entries, out_of, reading), None
    entries, copies, repeats = counted_attempts(entries, reading)
    reading.copies += copies
    reading.repeats += repeats
    account.note_order(reading, reordered=bool(repeats))
    responses = replace(
        empty,
        student=entries.student,
        item=entries.item,
        share=entries.points,
        position=entries.position,
    )
    if entries.turn is not None and reading.seconds_per_turn and not reading.time_fault:
        entries.turn *= reading.seconds_per_turn
        responses = replace(responses, time=entries.turn)
    if entries.option is None:
        return responses
    return with_options(responses, entries.option, list(register.options), register.keys)


def _spill(entries: Entries, folder: Path) -> None:
    part = entries.student // STUDENTS_PER_PART
    order = np.argsort(part, kind="stable")
    parts, starts = np.unique(part[order], return_index=True)
    try:
        for number, rows in zip(parts, np.split(order, starts[1:]), strict=False):
            with (folder / str(number)).open("ab") as file:
                pickle.dump(entries.take(rows), file)
    except OSError as error:
        raise InputError(
            f"Cannot sort the answers in '{folder}': {error.strerror}. Set TMPDIR to a larger disk."
        ) from None


def _spilled(folder: Path, students: int) -> Iterator[tuple[int, int, list[Entries]]]:
    for number, start in enumerate(range(0, students, STUDENTS_PER_PART)):
        blocks = []
        if (path := folder / str(number)).exists():
            with path.open("rb") as file:
                while file.peek(1):
                    blocks.append(pickle.load(file))
        nothing = Entries(np.empty(0, "i4"), np.empty(0, "i4"), np.empty(0, "f4"))
        yield start, start + STUDENTS_PER_PART, blocks or [nothing]
