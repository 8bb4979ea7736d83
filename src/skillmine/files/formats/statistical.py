"""Parquet, SPSS and R, whose readers are loaded only when needed."""

import bz2
import io
import lzma
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import IO, Any

import numpy as np
import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.notes import Option, phrase
from skillmine.files import limits
from skillmine.files.cells import is_word, mark
from skillmine.files.formats import frames
from skillmine.files.formats.choosing import chosen, likeliest
from skillmine.files.formats.workbook import whole_content
from skillmine.files.reading import Reading
from skillmine.files.table import Sheet, tidy

_CURE = "Give a part of the file."
_LABELS = (
    (r"not (reached|admin|applic|presented)|^n/a$|absent|missing by design", "absent"),
    (r"omit|missing|no (response|answer)|skipped|blank|invalid|not answered", ""),
    (r"partial|partly|teilweise", 0.5),
    (r"incorrect|wrong|no credit|not correct|falsch", 0),
    (r"correct|right|full credit|richtig", 1),
)


def read_parquet(stream: IO[bytes], reading: Reading, _likely_sheet: str) -> Sheet:
    polars = _reader("polars", "Parquet", "parquet")
    reading.format = phrase("Parquet")
    with _unless_damaged("Parquet"):
        content = stream if isinstance(stream, io.BufferedReader) else whole_content(stream)
        frame = polars.scan_parquet(content)
        rows = frame.select(polars.len()).collect().item()
        width = len(frame.collect_schema())
    limits.require_within(rows * width, limits.MOST_BYTES // 2, "cells", _CURE)

    def rows_from(start: int, count: int) -> Any:
        with _unless_damaged("Parquet"):
            return frame.slice(start, count).collect()

    return frames.read_polars(frame.collect_schema().names(), rows, rows_from)


def read_spss(stream: IO[bytes], reading: Reading, _likely_sheet: str) -> Sheet:
    pyreadstat = _reader("pyreadstat", "SPSS", "spss")
    reading.format = phrase("SPSS")
    content = whole_content(stream)
    with _unless_damaged("SPSS"):
        _, about = pyreadstat.read_sav(io.BytesIO(content), metadataonly=True, user_missing=True)
        cells = (about.number_rows or 0) * about.number_columns
        limits.require_within(cells, limits.MOST_CELLS // 5, "cells", _CURE)
        frame, _ = pyreadstat.read_sav(io.BytesIO(content), encoding=reading.option("encoding"))
    if about.missing_ranges:
        reading.choose("SPSS's user-missing values are blanks")
    for name, labels in about.variable_value_labels.items():
        if not reading.option("codes") and (meanings := _meanings(labels, reading)):
            frame[name] = (
                frame[name].astype(object).map(lambda value, m=meanings: m.get(value, value))
            )
            reading.choose("SPSS's value labels say what the codes mean")
    sheet = frames.read_pandas(frame, reading)
    sheet.wording = {tidy(k): tidy(v) for k, v in about.column_names_to_labels.items() if v}
    return sheet


def _worth(label: str) -> Any:
    found = (worth for words, worth in _LABELS if re.search(f"(?i){words}", label))
    return next(found, mark(label)[0] if is_word(label) else None)


def _meanings(labels: Mapping[Any, str], reading: Reading) -> dict[Any, Any]:
    """Return the marks and blanks that one variable's value labels call for."""
    marking = reading.key is None
    said = {value: _worth(label) for value, label in labels.items()}
    unanswered = {value: worth for value, worth in said.items() if isinstance(worth, str)}
    marks = {value: worth for value, worth in said.items() if value not in unanswered}
    starred = {value: int(labels[value].endswith("*")) for value in marks}  # TIMSS stars the key
    if marking and 0 < sum(starred.values()) < len(starred):
        return unanswered | starred
    if {0, 1} <= set(marks.values()) and (others := [v for v in marks if marks[v] is None]):
        template = "Values labelled {labels!r} were read as blanks. If they are marks, give {cure}."
        reading.warn("codes", template, labels=[labels[v] for v in others], cure=Option("codes"))
        unanswered |= dict.fromkeys(others, "")
        marks = {value: worth for value, worth in marks.items() if worth is not None}
    # Values that already count up from 0 are points, and the highest is full marks.
    ranked = None not in marks.values() and {0, 1} <= set(marks.values())
    counted = ranked and marks.get(0) == 0 and marks.get(max(marks)) == 1 and max(marks) < 10
    return unanswered | marks if marking and ranked and not counted else unanswered


def read_r(stream: IO[bytes], reading: Reading, likely_sheet: str) -> Sheet:
    rdata = _reader("rdata", "R", "r")
    content = whole_content(stream)
    with _unless_damaged("R"), warnings.catch_warnings(action="ignore"):
        if content.startswith((b"BZh", b"\xfd7zXZ")):
            content = _unpacked(content)
        extension = ".rda" if content.startswith(b"RD") else ".rds"
        objects = rdata.conversion.convert(rdata.parser.parse_data(content, extension=extension))
    tables = dict(_tables_in(objects, ""))
    if not tables:
        raise InputError("The R file holds no data frame or matrix. Save one with saveRDS().")
    if (wish := reading.option("sheet")) is None:
        cells = {name: table.size for name, table in tables.items()}
        name = likeliest(cells, rf"(.*\$)?(?:{likely_sheet})", reading, "table")
    else:
        ending = [name for name in tables if name.endswith(f"${wish}")]
        name = ending[0] if len(ending) == 1 else chosen(list(tables), wish, "table")
    reading.format = phrase("R, table {name!r}", name=name)
    return frames.read_pandas(tables[name], reading)


def _unpacked(content: bytes) -> bytes:
    unpacker: Any = bz2 if content.startswith(b"BZh") else lzma
    with unpacker.open(io.BytesIO(content)) as stream:
        most = max(limits.ALWAYS_UNPACKED, limits.MOST_PACKING * len(content))
        unpacked: bytes = stream.read(min(most, limits.MOST_PACKED_BYTES) + 1)
    limits.require_sane_unpacking(len(content), len(unpacked), limits.MOST_PACKED_BYTES)
    return unpacked


def _tables_in(value: Any, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _tables_in(inner, f"{name}${key}" if name else str(key))
    elif getattr(value, "ndim", 0) == 2:
        if isinstance(value, np.ndarray):
            value = pd.DataFrame(value)
        frame = value if isinstance(value, pd.DataFrame) else value.to_pandas()
        if list(frame.index) == list(range(1, len(frame) + 1)):  # R's default row names
            frame = frame.reset_index(drop=True)
        yield name or "data", frame.rename_axis(index=None, columns=None)


def _reader(module: str, kind: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"Reading {kind} files needs {module}. Install it with: "
            f"pip install 'skillmine[{extra}]'"
        ) from None


@contextmanager
def _unless_damaged(kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each reader fails in many ways of its own
        reason = str(error).partition("\n")[0][:120] or type(error).__name__
        raise InputError(
            f"The {kind} reader cannot open this file ({{reason}}). Save it again, or as CSV.",
            reason=reason,
        ) from None
