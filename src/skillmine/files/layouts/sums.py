"""Finding the columns and rows that only add up others."""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from skillmine.core.arrays import Bools, Floats, Ints

_MOST_ROWS, _MOST_TRIED, _MOST_PARTS = 200, 100, 300


def sums_among(values: Floats, parts: Ints, trusted: Container[int]) -> dict[int, Ints]:
    """Return each column that is a multiple of the sum of some `parts`, and those.

    A small class matches by luck, so a `trusted` column needs far longer odds against luck.
    """
    values, found = values[:_MOST_ROWS], dict[int, Ints]()
    several = [c for c in range(values.shape[1]) if len(np.unique(values[:, c])) > 2]
    several.sort(key=lambda column: (column not in trusted, values[:, column].sum()))
    waiting = sorted(several[-_MOST_TRIED:], key=lambda column: values[:, column].sum())
    for turn, column in enumerate(2 * waiting):  # a total shows once its subtotals are out
        if column in found or (turn >= len(waiting) and not found):
            continue
        others = parts[~np.isin(parts, [column, *found])]
        if len(others) < 2:
            continue
        stated = values[:, column]
        shares = np.unique(stated, return_counts=True)[1] / len(values)
        agreeing, odds = (1, 1e-5) if column in trusted else (0.9, 0.01)
        for among, choices in _likely_parts(values[:, others], stated):
            hit = agreement(stated, values[:, others[among]].sum(axis=1), rounded_parts=False)
            luck = hit.sum() * np.log((shares**2).sum()) + (~hit).sum() * np.log(len(hit))
            if hit.mean() >= agreeing and luck + choices < np.log(odds):
                found.setdefault(column, others[among])
    return found


def agreement(stated: Floats, sums: Floats, *, rounded_parts: bool = True) -> Bools:
    """Say where `stated` is the same multiple of `sums` as elsewhere, but for rounding."""
    both = (sums > 0) & (stated > 0)
    scale = np.median(stated[both] / sums[both]) if both.any() else 1
    digit = next((d for d in (1, 0.1) if np.allclose(stated / d, np.round(stated / d))), 0.01)
    slack = scale * (0.15 + 0.01 * np.abs(sums) * (scale != 1))
    return np.abs(stated - scale * sums) <= (slack if rounded_parts else np.minimum(slack, digit))


def summarises(row: Floats, above: Floats, every: Floats) -> bool:
    """Whether a row holds the sums or means of every student, or of the last few above it."""
    given = np.isfinite(row)
    # A few cells would match some run of rows by luck.
    runs = [(every, max(len(every) - 1, 1)), (above[::-1], 2)][: 1 + int(given.sum() > 4)]
    for rows, first in runs if given.sum() > 1 else ():
        answered = np.isfinite(rows[:, given])
        sums = np.where(answered, rows[:, given], 0).cumsum(axis=0)[first:]
        means = sums / np.maximum(answered.cumsum(axis=0)[first:], 1)
        for summary, rounding in ((sums, 0.01), (means, 0.051), (100 * means, 0.51)):
            if (np.abs(summary - row[given]) <= rounding).all(axis=1).any():
                return True
    return False


def _likely_parts(parts: Floats, total: Floats) -> Iterator[tuple[Any, float]]:
    """Yield columns that may add up to `total`, with the log of the number of such choices."""
    count = parts.shape[1]
    if count > _MOST_PARTS:
        yield slice(None), np.log(count)
        return
    # The run of two or more columns whose sum is nearest in direction
    edges = np.c_[np.zeros(len(parts)), parts.cumsum(axis=1)]
    gram, along = edges.T @ edges, total @ edges
    lengths = gram.diagonal() + gram.diagonal()[:, None] - 2 * gram
    fits = np.triu((along - along[:, None]) / np.sqrt(np.maximum(lengths, 1e-9)), 2)
    yield slice(*np.unravel_index(fits.argmax(), fits.shape)), np.log(count)
    if count < len(parts) / 2:  # a topic's questions may lie anywhere
        weights = np.linalg.lstsq(parts, total, rcond=0.01)[0]  # rounded means are not exact sums
        if (among := weights > weights.max() / 2).sum() > 1:
            yield among, count * np.log(2)
