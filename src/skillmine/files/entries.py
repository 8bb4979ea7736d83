"""Answers as a layout finds them, and their gathering across the blocks of a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skillmine.core.arrays import Floats, Ints
from skillmine.files import limits


@dataclass(eq=False)
class Entries:
    """One entry for each answer, repeats included."""

    student: Ints
    item: Ints
    points: Floats
    out_of: Floats | None = None  # NaN where the answer does not say; 0 where it is a share
    turn: Floats | None = None  # rises with time; without it, the entries are in order
    copy: Ints | None = None  # tells apart the rows that repeat one answer, such as by tag
    option: Ints | None = None  # position among the texts of the options chosen
    position: Ints | None = None  # among all the entries of the file

    def __len__(self) -> int:
        return len(self.student)

    def take(self, which: Any) -> Self:
        arrays: list[Any] = [None if a is None else a[which] for a in vars(self).values()]
        return type(self)(*arrays)

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        """Join the blocks, which are emptied on the way to save memory."""
        if len(blocks) == 1:
            return blocks[0]
        lengths = [len(block) for block in blocks]

        def join(name: str) -> Any:
            parts = [vars(block).pop(name) for block in blocks]
            if all(part is None for part in parts):
                return None
            pairs = zip(parts, lengths, strict=True)
            return np.concatenate([np.full(n, np.nan, "f4") if a is None else a for a, n in pairs])

        return cls(*map(join, list(vars(blocks[0]))))


@dataclass(eq=False)
class Block:
    """The entries of one block of rows, which count from its own lists of names."""

    students: Sequence[str]
    items: Sequence[str]
    entries: Entries
    copies: Sequence[str] = ()
    options: Sequence[str] = ()
    keys: Mapping[str, str] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)  # by student
    background: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    full_marks: Mapping[str, float] = field(default_factory=dict)  # as the file states them
    wording: Mapping[str, str] = field(default_factory=dict)
    tags: Mapping[str, Iterable[tuple[str, str]]] = field(default_factory=dict)  # (item, skill)
    named_items: bool = True
    from_platform: bool = False  # its points are what the platform gave, and hold no codes


@dataclass(eq=False)
class Register:
    """Everything about a file but its entries, so its size does not grow with the answers."""

    students: dict[str, int] = field(default_factory=dict)
    items: dict[str, int] = field(default_factory=dict)
    copies: dict[str, int] = field(default_factory=dict)
    options: dict[str, int] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    background: dict[str, dict[str, str]] = field(default_factory=dict)
    full_marks: dict[str, float] = field(default_factory=dict)
    wording: dict[str, str] = field(default_factory=dict)
    tags: dict[str, dict[tuple[str, str], None]] = field(default_factory=dict)
    named_items: bool = True
    from_platform: bool = False
    answers: int = 0
    _tallies: list[pd.DataFrame] = field(default_factory=list)

    def add(self, block: Block) -> Entries:
        """Return the block's entries, counting from the names of the whole file."""
        entries = replace(
            block.entries,
            student=_positions(self.students, block.students)[block.entries.student],
            item=_positions(self.items, block.items)[block.entries.item],
        )
        if entries.copy is not None:
            entries.copy = _positions(self.copies, block.copies)[entries.copy]
        if entries.option is not None:
            chosen, used = pd.factorize(entries.option)
            entries.option = _positions(self.options, [block.options[at] for at in used])[chosen]
        self.keys |= block.keys
        self.names |= block.names
        for heading, cells in block.background.items():
            self.background.setdefault(heading, {}).update(cells)
        cure = "Check that the item column holds names of questions."
        limits.require_within(len(self.items), limits.MOST_ITEMS, "items", cure)
        self.full_marks |= {item: full for item, full in block.full_marks.items() if full > 0}
        self.wording |= {item: text for item, text in block.wording.items() if text}
        for name, pairs in block.tags.items():
            self.tags.setdefault(name, {}).update(dict.fromkeys(pairs))
        self.named_items, self.from_platform = block.named_items, block.from_platform
        self.answers += len(entries)
        self._count_marks(entries)
        return entries

    def marks_seen(self) -> pd.DataFrame:
        """Return item, points and count for the answers that do not say what they are out of."""
        tallies = pd.concat(self._tallies).groupby(["item", "points"], as_index=False).sum()
        self._tallies = [tallies]
        return tallies

    def _count_marks(self, entries: Entries) -> None:
        item, points = entries.item, entries.points
        if entries.out_of is not None:
            names = list(self.items)
            most = pd.Series(entries.out_of).groupby(item).max()
            for position, full in most[most > 0].items():
                name = names[position]  # type: ignore[call-overload]
                self.full_marks[name] = max(_typed(full), self.full_marks.get(name, 0))
            bare = np.isnan(entries.out_of) | (points < 0)
            item, points = item[bare], points[bare]
        bits = (points.astype(np.float32) + np.float32(0)).view(np.uint32)
        keys, counts = np.unique(item.astype(np.int64) << 32 | bits, return_counts=True)
        values = keys.astype(np.uint32).view(np.float32)
        self._tallies.append(pd.DataFrame({"item": keys >> 32, "points": values, "count": counts}))
        if len(self._tallies) > 20:
            self.marks_seen()


def _typed(value: float) -> float:
    """Undo float32's rounding: 0.79, not 0.7900000215."""
    return float(f"{value:.7g}")


def _positions(known: dict[str, int], names: Sequence[str]) -> NDArray[np.int32]:
    """Return each name's position, adding those that are new."""
    found = np.fromiter(map(known.get, names, repeat(-1)), np.int32, len(names))
    for at in np.flatnonzero(found < 0).tolist():
        found[at] = known.setdefault(names[at], len(known))
    return found
