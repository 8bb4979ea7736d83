"""Which item needs which skill, as a person gave it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from skillmine.core.notes import Note


@dataclass(frozen=True, kw_only=True, eq=False)
class QMatrix:
    cells: pd.DataFrame  # item x skill, int8; all 0 for an item that was given no skill
    locks: pd.DataFrame | None = None  # item x skill, True where a cell must not change
    prerequisites: tuple[tuple[str, str], ...] = ()  # (before, after), with no cycle
    warnings: tuple[Note, ...] = ()
    sources: tuple[Path, ...] = ()  # files that must never be overwritten
