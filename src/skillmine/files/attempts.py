"""Which of a student's answers to one item count."""

import numpy as np
import pandas as pd

from skillmine.core.arrays import Bools, Ints
from skillmine.core.errors import InputError
from skillmine.files.entries import Entries
from skillmine.files.reading import Reading


def counted_attempts(entries: Entries, reading: Reading) -> tuple[Entries, int, int]:
    """Return the entries that count, and how many were copies and how many other attempts.

    `entries.points` must be comparable within an item.
    """
    attempt = reading.option("attempt")
    every = attempt == "all"
    repeats = _repeated_pairs(entries)
    copies = _copies(entries, repeats)
    if len(copies):
        kept = np.ones(len(entries), dtype=bool)
        kept[copies] = False
        entries = entries.take(kept)
        repeats = _repeated_pairs(entries)
    if not every and not len(repeats):
        return entries, len(copies), 0
    if reading.time_fault and attempt != "best":
        raise InputError(reading.time_fault)
    turn = entries.turn
    if turn is not None and np.isnan(turn).any():
        reading.warn(
            "untimed",
            "Some answers have no time. Each is placed after the student's row before it.",
        )
        turn = pd.Series(turn).groupby(entries.student).ffill().fillna(-np.inf).to_numpy()
    if every:
        if turn is not None:
            entries = entries.take(np.lexsort((turn, entries.student)))
        return entries, len(copies), 0
    again = entries.take(repeats)
    if attempt == "best":
        order = np.argsort(-again.points, kind="stable")
    else:
        order = np.arange(len(again)) if turn is None else np.argsort(turn[repeats], kind="stable")
    order = order[::-1] if attempt == "last" else order
    firsts = np.unique(_pairs(again)[order], return_index=True)[1]
    kept = np.ones(len(entries), dtype=bool)
    kept[repeats] = False
    kept[repeats[order[firsts]]] = True
    return entries.take(kept), len(copies), len(repeats) - len(firsts)


def _pairs(entries: Entries) -> Ints:
    pairs = entries.student.astype(np.int64)
    pairs <<= 32
    pairs |= entries.item
    return pairs


def _repeated_pairs(entries: Entries) -> Ints:
    """Return, in order, the entries whose student and item occur more than once."""
    ordered = _pairs(entries)
    ordered.sort()
    same: Bools = ordered[1:] == ordered[:-1]
    if not same.any():
        return np.empty(0, dtype=int)
    del ordered
    shared = np.zeros(len(entries), dtype=bool)
    shared[np.argsort(_pairs(entries), kind="stable")] = np.r_[same, False] | np.r_[False, same]
    return np.flatnonzero(shared)


def _copies(entries: Entries, repeats: Ints) -> Ints:
    """Find the rows that only repeat an answer under another tag.

    Among like answers, the nth row under one tag is the same attempt as the nth under another.
    """
    if entries.copy is None or not len(repeats):
        return repeats[:0]
    tags = pd.Series(entries.copy[repeats]).groupby(entries.item[repeats])
    repeats = repeats[(tags.transform("min") != tags.transform("max")).to_numpy()]
    again = entries.take(repeats)
    answers = pd.DataFrame({"pair": _pairs(again), "points": again.points})
    if again.turn is not None:
        answers["turn"] = again.turn
    answers["nth"] = answers.groupby([*answers.columns, again.copy], dropna=False).cumcount()
    return repeats[answers.duplicated().to_numpy()]
