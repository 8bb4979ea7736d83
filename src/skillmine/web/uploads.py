"""Uploaded files, and telling from its headings what a file or a sheet is for."""

import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from skillmine.core.errors import InputError
from skillmine.files import headings
from skillmine.files.formats.opening import opened
from skillmine.files.header import with_header
from skillmine.files.reading import Reading

_TOPICS = (*headings.SKILL, headings.NUMBERED_SKILL, "q|qmatrix")


@dataclass(frozen=True)
class Upload:
    """A file that is opened by its path, and spoken of by its name."""

    path: Path
    name: str  # as the user knows it; only ever shown
    is_sheet: bool = False  # of another upload

    @classmethod
    def stored(cls, folder: Path, name: str, content: IO[bytes]) -> Self:
        path = folder / secrets.token_hex(8)  # the reader tells formats by their content
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        return cls(path, name.replace("\\", "/").rpartition("/")[2][-200:])

    def __fspath__(self) -> str:
        return str(self.path)

    def sheet(self, name: str) -> "Upload":
        return Upload(Path(f"{self.path}#{name}"), f"{self.name}, sheet {name}", is_sheet=True)


def purpose(upload: Upload, title: str) -> str | None:
    """Return the field that a table belongs in, if its headings or else its title say."""
    try:
        with opened(upload, reading := Reading(), "") as sheet:
            table = with_header(sheet, reading, lambda _: False).first
    except InputError:
        return None

    def has(words: str | tuple[str, ...]) -> bool:
        return headings.find(table.header, words) is not None

    by_item = has(headings.ITEM)
    if has((headings.STUDENT_ID[0], headings.FIRST_NAME)) or (has(headings.PERSON) and not by_item):
        return "answers"
    if (by_item and has(_TOPICS)) or headings.means(title, _TOPICS):
        return "q"
    if (by_item and has(headings.KEY)) or headings.means(title, headings.KEY):
        return "key"
    if by_item and has((headings.WORDING, headings.FULL_MARKS)):
        return "items"
    flags = table.mapped(lambda text: text.casefold() in ("", "0", "1", "x"), slice(1, None), bool)
    return "q" if by_item and flags.all() and table.width <= len(table) else None
