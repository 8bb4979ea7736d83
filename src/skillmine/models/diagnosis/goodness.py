"""How well a model reproduces the items' means and the links between pairs of items."""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.special import chdtrc, ndtr

from skillmine.core import progress
from skillmine.core.arrays import Floats, Ints
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.models.diagnosis.estimation import Estimate
from skillmine.models.diagnosis.patterns import distinct_rows, effective_weights
from skillmine.models.diagnosis.shares import share_moments, share_slopes

MOST_M2_ITEMS = 60  # its cost grows as the sixth power of the number of items
MOST_PAIRED_ITEMS, MOST_PAIRED_CELLS = 1000, 2 * 10**7
_FEWEST_SHARED = 10


class Pairs(NamedTuple):
    """The pairs of items that enough students share."""

    first: Ints
    second: Ints
    students: Floats
    observed: Floats  # correlation
    expected: Floats
    p_value: Floats  # of their difference, before any allowance for the number of pairs
    sampled: bool

    @property
    def srmsr(self) -> float | None:
        residual = self.observed - self.expected
        return float(np.sqrt(np.mean(residual**2))) if len(residual) else None


class M2(NamedTuple):
    value: float
    degrees_of_freedom: int
    p_value: float
    rmsea: float


def pair_fit(responses: Responses, scale: MarkScale, chance: Floats, proportions: Floats) -> Pairs:
    """Compare correlations with those implied by step x class chances and class proportions."""
    mean, variance = share_moments(chance, scale)
    items = np.sort(np.argsort(-responses.answers_per_item(), kind="stable")[:MOST_PAIRED_ITEMS])
    stride = -(-len(responses.students) * len(items) // MOST_PAIRED_CELLS)
    sampled = stride > 1 or len(items) < len(responses.items)
    if sampled:
        responses = responses.on_items(responses.items[items])
        responses = responses.of_students(np.arange(0, len(responses.students), stride))
    share, seen = _shares(responses, MarkScale(scale.cuts[items], scale.worth[items]))

    weights = effective_weights(responses)[:, None]
    weighted = seen * weights
    both = seen.T @ weighted
    progress.checkpoint()
    means, squares = (each.T @ weighted / np.maximum(both, 1) for each in (share, share**2))
    spread = squares - means**2  # of the row's item, among the students who saw the column's
    covariance = share.T @ (share * weights) / np.maximum(both, 1) - means * means.T

    centred = mean[items] - (mean[items] @ proportions)[:, None]
    implied = (centred * proportions) @ centred.T
    deviation = np.sqrt(implied.diagonal() + variance[items] @ proportions)

    varied = (spread > 1e-9) & (deviation[:, None] > 0)
    a, b = np.nonzero(np.triu((both >= _FEWEST_SHARED) & varied & varied.T, 1))
    observed = covariance[a, b] / np.sqrt(spread[a, b] * spread[b, a])
    expected = implied[a, b] / (deviation[a] * deviation[b])
    fisher = np.arctanh(np.clip([observed, expected], -0.999, 0.999))
    p_value = 2 * ndtr(-np.abs(fisher[0] - fisher[1]) * np.sqrt(both[a, b] - 3))
    return Pairs(items[a], items[b], both[a, b], observed, expected, p_value, sampled)


def m2(fit: Estimate, responses: Responses, scale: MarkScale) -> M2 | None:
    """Maydeu-Olivares and Joe's test on the means of the items and of their products in pairs.

    Each mean is taken over the students who saw its items. Returns None for a long test, or
    where there are no more means than parameters.
    """
    items = len(responses.items)
    if items > MOST_M2_ITEMS or len(responses.students) * items > MOST_PAIRED_CELLS:
        return None
    share, seen = _shares(responses, scale)
    weights = effective_weights(responses)
    # A single item is written as its product with an extra item on which everyone scores 1.
    share, seen = (np.column_stack([each, np.ones(len(each))]) for each in (share, seen))
    both = seen.T * weights @ seen
    a, b = np.nonzero(np.triu(both[:-1, :-1] >= _FEWEST_SHARED, 1))
    a, b = np.r_[np.arange(items), a], np.r_[np.full(items, items), b]
    if len(a) <= fit.model.parameter_count or not (counts := both[a, b]).all():
        return None

    proportions = fit.point.proportions
    mean, variance = share_moments(fit.point.rates[fit.model.group], scale)
    mean = np.vstack([mean, np.ones(len(proportions))])
    residual = (share.T * weights @ share)[a, b] / counts - mean[a] * mean[b] @ proportions
    covariance = _covariance_of_products(mean, variance, proportions, a, b)
    covariance *= _overlap(seen, weights, a, b) / np.outer(counts, counts)
    covariance[np.diag_indices(len(a))] += 1e-9 * covariance.diagonal() + 1e-18

    root = linalg.cholesky(covariance, lower=True, overwrite_a=True)
    slopes = _slopes_of_products(fit, scale, mean, a, b)
    whitened = linalg.solve_triangular(root, np.column_stack([residual, slopes]), lower=True)
    residual, slopes = whitened[:, 0], whitened[:, 1:]
    slopes = slopes / np.maximum(np.linalg.norm(slopes, axis=0), 1e-300)
    taken_up = linalg.orth(slopes, rcond=1e-10)
    value = float(residual @ residual - np.sum((residual @ taken_up) ** 2))
    freedom = len(a) - taken_up.shape[1]
    if freedom < 1:
        return None
    rmsea = np.sqrt(max(value - freedom, 0) / (freedom * counts[items:].mean()))
    return M2(value, freedom, float(chdtrc(freedom, value)), float(rmsea))


def _shares(responses: Responses, scale: MarkScale) -> tuple[Floats, Floats]:
    """Return dense student x item tables of the worth of each answer's level, and of being seen."""
    share, seen = np.zeros((2, len(responses.students), len(responses.items)))
    share[responses.student, responses.item] = scale.worth[responses.item, scale.levels(responses)]
    seen[responses.student, responses.item] = 1
    return share, seen


def _overlap(seen: Floats, weights: Floats, a: Ints, b: Ints) -> Floats:
    """Count the students who contribute to both of every two products."""
    rows, booklet = distinct_rows(np.packbits(seen > 0, axis=1))
    students, overlap = np.bincount(booklet, weights), np.zeros((len(a), len(a)))
    for start in range(0, len(rows), 2000):
        progress.checkpoint()
        block = seen[rows[start : start + 2000]]
        block = block[:, a] * block[:, b] * np.sqrt(students[start : start + 2000, None])
        overlap += block.T @ block
    return overlap


def _covariance_of_products(
    mean: Floats, variance: Floats, proportions: Floats, a: Ints, b: Ints
) -> Floats:
    """Between classes all products covary; within one, only those that share an item."""
    products = mean[a] * mean[b]
    centred = (products - (products @ proportions)[:, None]) * np.sqrt(proportions)
    covariance = centred @ centred.T
    for item, own_variance in enumerate(variance):
        rows, partner = _products_with(item, a, b)
        covariance[np.ix_(rows, rows)] += (mean[partner] * own_variance * proportions) @ mean[
            partner
        ].T
    pairs = np.flatnonzero(b < len(variance))
    covariance[pairs, pairs] += variance[a[pairs]] * variance[b[pairs]] @ proportions
    return covariance


def _slopes_of_products(fit: Estimate, scale: MarkScale, mean: Floats, a: Ints, b: Ints) -> Floats:
    """Return the product x parameter derivatives of the products' expected values."""
    model, layout = fit.model, fit.model.layout
    slope = share_slopes(fit.point.rates[model.group], scale) * fit.point.proportions
    columns, jacobians = [], layout.jacobians(fit.point.rates)
    for step, item in enumerate(layout.item_of_step.tolist()):
        rows, partner = _products_with(item, a, b)
        by_class = jacobians[step][model.group[step] - layout.first[step]]
        columns.append(np.zeros((len(a), by_class.shape[1])))
        columns[-1][rows] = (mean[partner] * slope[step]) @ by_class
    products = mean[a] * mean[b]
    return np.hstack([*columns, products[:, 1:] - products[:, :1]])


def _products_with(item: int, a: Ints, b: Ints) -> tuple[Ints, Ints]:
    """Return the products that involve `item`, and the other item of each."""
    rows = np.flatnonzero((a == item) | (b == item))
    return rows, a[rows] + b[rows] - item
