"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import chardet
import numpy as np
import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.notes import Option, phrase
from skillmine.files import limits
from skillmine.files.formats import lines as untabled
from skillmine.files.reading import Reading
from skillmine.files.table import Sheet, Table

_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
# DataShop quotes nothing, so a quotation mark in a step's name would swallow the next rows.
_NEVER_QUOTED = "Anon Student Id\t"
_CELL_END = re.compile(r",(?! [^\s,]+ )")  # unlike the comma in a scanner's 'LEE, ADA  ABCDE'
_SAMPLE_BYTES = 1 << 20
_LEAST_ROWS, _NARROW = 60, 40
# A few accented names are too little to tell the rarer code pages apart by.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1252 cp1251".split()  # noqa: SIM905


def read_text(stream: IO[bytes], reading: Reading, _likely_sheet: str) -> Sheet:
    if (encoding := reading.option("encoding")) is None:
        found = chardet.detect(
            stream.read(_SAMPLE_BYTES), max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS
        )
        encoding = (found["encoding"] or "ascii").lower().replace("ascii", "utf-8")
        stream.seek(0)
        if not encoding.startswith("utf"):
            reading.choose("decoded as {name} (see {cure})", name=encoding, cure=Option("encoding"))
    try:
        text = io.TextIOWrapper(stream, encoding=encoding)
    except LookupError:
        raise InputError(
            "There is no encoding {name!r}. Try utf-8 or cp1252.", name=encoding
        ) from None
    lines = _lines(text)
    sample = [line.removeprefix("\ufeff") for line in islice(lines, _LEAST_ROWS)] or [""]
    if re.match(r"(?i)\s*<(html|table|\?xml|!doctype)", "".join(sample[:3])):
        raise InputError("This is a web page or XML. Save the table as CSV or xlsx.")
    if declared := re.match(r'"?sep=(.)"?[,;\s]*$', sample[0]):
        sample[0] = "\n"
    separator, lines = declared[1] if declared else _separator_of(sample), chain(sample, lines)
    spaced = separator in (" ", "") or (separator == "," and not _CELL_END.search("".join(sample)))
    if re.match(r'[\[\s]*(\{\s*"[^"]*"\s*:|\[\[\d+,)', "".join(sample[:5])):
        kind, rows = "JSON", untabled.records(lines)
    elif (found_rows := untabled.grouped(sample, lines)) is not None:
        kind, rows = "three lines or more for each student", found_rows
    elif spaced and (found_rows := untabled.fixed_width(sample, lines)) is not None:
        kind, rows = "fixed-width text", found_rows
    else:
        kind, rows = f"{_SEPARATORS.get(separator or ',', 'sign')}-separated text", None
    reading.format = phrase(kind + ", {encoding}", encoding=encoding)
    if rows is not None:
        header = [str(name) for name in next(rows)]
        numbered = enumerate(rows, 1)
        first = _block(numbered)[0]
        return Sheet(first.under(header), _blocks(numbered), headed=True)
    dialect: dict[str, Any] = {"delimiter": separator or ",", "skipinitialspace": True}
    if _NEVER_QUOTED in sample[0]:
        dialect["quoting"] = csv.QUOTE_NONE
    first, ended = _block(_rows(lines, dialect))
    return Sheet(first) if ended else Sheet(first, _later_blocks(text, dialect, first))


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    try:
        while line := text.readline(limits.MOST_LINE_BYTES + 1):
            cure = "Is this a table, with a line for each row?"
            limits.require_within(len(line), limits.MOST_LINE_BYTES, "characters in a line", cure)
            if "\0" in line:
                raise UnicodeError
            yield line
    except UnicodeError:
        raise InputError(
            "Part of the file is not {name} text. Save it as CSV UTF-8, or give {cure}.",
            name=text.encoding,
            cure=Option("encoding", "NAME"),
        ) from None
    text.close()


def _separator_of(sample: list[str]) -> str:
    """Return the separator that splits the most lines, and splits them alike, or else nothing.

    Of 112 sample files, csv.Sniffer got 22 wrong. clevercsv got none wrong, but takes 0.25 s to
    load, which every command would pay.
    """

    def merit(separator: str) -> float:
        lines = (line[:100_000] for line in sample)
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        score = widths.total() + max(widths.values(), default=0)
        # Names hold spaces, so spaces separate only where hardly anything else could.
        return (score / 4 if score > len(rows) else 0) if separator == " " else score

    best = max(_SEPARATORS, key=merit)
    return best if merit(best) else ""


def _rows(lines: Iterable[str], dialect: dict[str, Any]) -> Iterator[tuple[int, list[str]]]:
    if dialect["delimiter"] == " ":
        lines = (line.strip() + "\n" for line in lines)
    number = 0
    try:
        # Only an open quotation takes the last, added line into a row of the file.
        for number, row in enumerate(csv.reader(chain(lines, ["\n", "\ufffe"]), **dialect), 1):
            if row and row[-1].endswith("\n\ufffe"):
                raise _unclosed(number)
            if len(row) > 1 or (row and row[0].strip("\ufffe \t") and not row[0].startswith("```")):
                yield number, row
    except csv.Error:
        raise _unclosed(number + 1) from None


def _block(rows: Iterator[tuple[int, list[Any]]]) -> tuple[Table, bool]:
    """Read some rows, which may differ in length; say if they were the last."""
    lines, numbers, width, ended = [], [], 0, True
    for number, row in (each for each in rows if each[1]):
        lines.append(row)
        numbers.append(number)
        width = max(width, len(row))
        limits.require_within(width, 2 * limits.MOST_ITEMS, "columns", "Use long form.")
        if len(lines) >= _LEAST_ROWS and len(lines) * max(width, 20) >= limits.FIRST_BLOCK_CELLS:
            ended = False
            break
    cure = "Check the longest row."
    limits.require_within(len(lines) * width, limits.MOST_SHEET_CELLS * 2, "cells at its top", cure)
    return Table.of_rows(lines, np.array(numbers, dtype=int)), ended


def _blocks(rows: Iterator[tuple[int, list[Any]]]) -> Iterator[Table]:
    while len(table := _block(rows)[0]):
        yield table


def _later_blocks(text: io.TextIOWrapper, dialect: dict[str, Any], first: Table) -> Iterator[Table]:
    """Read the rest with pandas, which wants even rows but takes 5 s for ten million, not 14 s."""
    width, before = first.width, int(first.rows[-1])
    # A narrow table's repeated names are coded by the parser, without a string for each cell.
    repeated = [5 * len(np.unique(codes)) < len(codes) for codes in first.codes.T[:_NARROW]]
    narrow = {c: "category" if each else object for c, each in enumerate([*repeated, True])}
    kinds: Any = narrow if width <= _NARROW else object
    try:
        for block in pd.read_csv(
            text, names=range(width + 1), dtype=kinds, na_filter=False, low_memory=False,
            chunksize=max(limits.BLOCK_CELLS // width, _LEAST_ROWS), **dialect,
        ):  # fmt: skip
            if not isinstance(block.index, pd.RangeIndex) or (block[width] != "").any():
                raise pd.errors.ParserError
            del block[width]
            rows = block.index.to_numpy() + before + 1
            if len(block) and width <= _NARROW:
                yield Table.of_columns((column.values for _, column in block.items()), rows)
            elif len(block):
                yield Table.of_array(block.to_numpy(), rows)
    except (UnicodeError, pd.errors.ParserError):
        text.seek(0)  # the slower parser says where the fault is
        longer = (number for number, row in _rows(_lines(text), dialect) if len(row) > width)
        raise too_long(next(longer, before)) from None
    text.close()


def too_long(row: int) -> InputError:
    return InputError(
        "Row {row} has more cells than the header. Remove the extra cell, or put quotation "
        'marks around a name or number that holds the separator, as in "0,5".',
        row=row,
    )


def _unclosed(row: int) -> InputError:
    template = "Row {row} opens a quotation mark that is never closed. Close or remove it."
    return InputError(template, row=row)
