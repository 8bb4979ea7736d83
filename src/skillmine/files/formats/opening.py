"""Telling a file's format by its content, since extensions are often wrong."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, cast

from skillmine.core.errors import InputError
from skillmine.core.notes import Option
from skillmine.files import limits
from skillmine.files.formats import frames, statistical, text, workbook
from skillmine.files.formats.choosing import chosen
from skillmine.files.options import Source
from skillmine.files.reading import Reading
from skillmine.files.table import Sheet

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_R_STARTS = (b"RDX", b"RDA2\n", b"RDA3\n", b"X\n\0\0", b"BZh9", b"\xfd7zXZ")
_NOT_TABLES = {b"%PDF": "a PDF", rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|\0\0..ftyp": "a picture"}


@contextmanager
def opened(source: Source, reading: Reading, likely_sheet: str) -> Iterator[Sheet]:
    """Open any source. `likely_sheet` is a pattern for the name of the sheet to prefer."""
    if not isinstance(source, str | PathLike):
        yield frames.read_object(source, reading)
        return
    path = Path(source).expanduser()
    try:
        if "#" in path.name and not path.exists():
            name, sheet = path.name.rsplit("#", 1)
            if name and path.with_name(name).exists():
                path, reading.options["sheet"] = path.with_name(name), sheet
        if path.is_dir():
            raise InputError("This is a folder. Give one of the files in it.")
        reading.sources.append(path)
        with ExitStack() as stack:
            stream = _unpacked(path, reading, stack)
            yield _reader_of(stream, reading)(stream, reading, likely_sheet)
    except FileNotFoundError:
        raise InputError(
            "There is no file '{path}'. Check its name and folder.", path=str(path)
        ) from None
    except (EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile):
        raise InputError("The file is damaged or cut short. Download or save it again.") from None
    except OSError as error:
        raise InputError(
            "Cannot read '{path}': {cause}.", path=str(path), cause=str(error.strerror or error)
        ) from None


def _unpacked(path: Path, reading: Reading, stack: ExitStack) -> IO[bytes]:
    stream: IO[bytes] = stack.enter_context(path.open("rb"))
    if not stream.seekable():
        raise InputError("This is a pipe. Save it as a file, and give that.")
    size = path.stat().st_size
    limits.require_within(size, limits.MOST_BYTES, "bytes", "Split the file by student.")
    start = _start_of(stream)
    if start.startswith(b"\x1f\x8b"):
        stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream)))
        while stream.read(1 << 22):  # the size that gzip records wraps at 4 GB
            limits.require_sane_unpacking(size, stream.tell(), limits.MOST_BYTES)
        stream.seek(0)
    elif start.startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(stream))
        if not _WORKBOOK_PARTS.intersection(archive.namelist()):
            return stack.enter_context(_member(archive, reading))
        stream.seek(0)
    return stream


def _member(archive: zipfile.ZipFile, reading: Reading) -> IO[bytes]:
    names = [
        name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name
    ]
    if "[Content_Types].xml" in names or any(name.endswith(".iwa") for name in names):
        raise InputError("This kind of document cannot be read. Save the table as xlsx or CSV.")
    reading.sheets = names
    if (wish := reading.options.pop("sheet", None)) is None and len(names) != 1:
        raise InputError(
            "The archive holds {names:#file} ({names:8}). Versions of a test may order their "
            "questions differently, so choose one with {cure}.",
            names=names,
            cure=Option("sheet", "NAME"),
        )
    member = archive.getinfo(chosen(names, wish or 1, "file"))
    limits.require_sane_unpacking(member.compress_size, member.file_size, limits.MOST_BYTES)
    try:
        return archive.open(member)
    except RuntimeError:
        raise InputError(
            "The archive is locked or packed in a rare way. Unpack it first."
        ) from None


def _reader_of(stream: IO[bytes], reading: Reading) -> Callable[[IO[bytes], Reading, str], Sheet]:
    start = _start_of(stream)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return workbook.read_workbook
    if start.startswith(_R_STARTS):
        return statistical.read_r
    if reading.option("sheet") is not None:
        raise InputError(
            "Only a workbook, a zip or an R file has sheets. Leave {cure} out.",
            cure=Option("sheet"),
        )
    for signature, kind in _NOT_TABLES.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"This is {kind}, not a table. Download the results as CSV or xlsx.")
    if start.startswith(b"PAR1\x15") or (start.startswith(b"PAR1") and not start.isascii()):
        return statistical.read_parquet
    return statistical.read_spss if start.startswith((b"$FL2", b"$FL3")) else text.read_text


def _start_of(stream: IO[bytes]) -> bytes:
    start = stream.read(8)
    stream.seek(0)
    return start
