"""Faulty items that show without any model of skills.

Whatever is marked right has a curve: how often it is chosen, against the students' level on the
other items. Accounts of that curve compete by their marginal likelihood. A right option's curve
resembles those of the rest of the test, or now and then is flat. Where the options are known, each
is tried as the key. Otherwise the curve is compared with what is usual for a wrong option.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, ndtr, ndtri, softmax

from skillmine.core import thresholds
from skillmine.core.arrays import Bools, Floats
from skillmine.items.classical import Classical
from skillmine.items.options import Options, cross_table

# A curve is a success rate, as a probit, and a biserial correlation with the level.
_LEVELS = np.linspace(-2.5, 2.5, 11)
_EASE, _BISERIAL = (
    axis.ravel() for axis in np.meshgrid(np.linspace(-3, 3, 31), np.linspace(-0.9, 0.9, 25))
)
_CURVES = ndtr((_EASE + _BISERIAL * _LEVELS[:, None]) / np.sqrt(1 - _BISERIAL**2))
_LOG_RIGHT, _LOG_WRONG = np.log(np.clip([_CURVES, 1 - _CURVES], 1e-3, 1))
_MOST_WEIGHT = 400  # answers to an item: more would weigh the curves' small misfits as faults
_ROWS_AT_ONCE = 2_000

# Prior odds against a sound item. With bare marks, the item may have no key at all.
_FLAT, _OTHER_OPTION, _MISKEYED = 0.03, 0.06, 0.01
_POOR = 0.2  # the usual bar for a biserial correlation
_LURES = 2.0  # the Dirichlet prior's weight on each wrong option


class KeyCheck(NamedTuple):
    miskeyed: Bools  # (items,)
    likely_key: list[str]  # empty unless the item is mis-keyed and its options are known
    flat: Bools  # stronger students do little better


def check_keys(classical: Classical) -> KeyCheck:
    options = Options.of(classical.responses)
    seen, right, chose = _counts(classical, options)
    answers = seen.sum(axis=1)
    enough = answers >= thresholds.FEWEST_FOR_KEYS
    if enough.sum() < 3:  # no test to compare an item with
        return KeyCheck(enough & False, [""] * len(answers), enough & False)
    rate = (right.sum(axis=1) + 0.5) / (answers + 1)
    sound, flat, lure = _priors(rate[enough], classical.discrimination[enough], answers[enough])
    weight = _MOST_WEIGHT / answers.clip(_MOST_WEIGHT)[:, None]
    seen, right, chose = seen * weight, right * weight, chose * weight[options.item]

    accounts = np.column_stack([sound, flat, _MISKEYED * lure])
    chances = softmax(_log_evidence(right, seen, accounts), axis=1)
    varies = enough & np.isfinite(classical.discrimination)
    doubt = np.where(varies, chances[:, 2], 0)

    # Guessing alone gives a right option some takers, so it is seldom chosen by almost nobody.
    keyed = (sound + flat) * (ndtr((_EASE + 1) / 0.3) + 0.05)
    odds = _log_odds_as_key(options, chose, right, seen, keyed[:, None])
    likely_key, ends = [""] * len(answers), [*options.first[1:], len(odds)]
    for item in np.unique(options.item[enough[options.item]]):
        own = odds[options.first[item] : ends[item]]
        doubt[item] = softmax([0, logsumexp(own)])[1]
        if doubt[item] > thresholds.LIKELY:
            likely_key[item] = options.text[options.first[item] + own.argmax()]
    unsound = varies & (1 - chances[:, 0] > thresholds.SURE)
    return KeyCheck(doubt > thresholds.LIKELY, likely_key, unsound)


def _counts(classical: Classical, options: Options) -> tuple[Floats, Floats, Floats]:
    """Count at each level each item's answers and marks, and each option's takers."""
    shape = len(classical.mean), len(_LEVELS)
    seen, right, chose = np.zeros(shape), np.zeros(shape), np.zeros((len(options.item), shape[1]))
    for block, level in classical.rest_levels():
        part = classical.responses.of_answers(block)
        band = np.digitize(level, (_LEVELS[1:] + _LEVELS[:-1]) / 2)
        seen += cross_table(part.item, band, shape)
        right += cross_table(part.item, band, shape, part.share)
        # An option that earned marks is no rival to the key.
        chose += options.counts(part.of_answers(part.share == 0), band[part.share == 0], shape[1])
    return seen, right, chose


def _priors(rate: Floats, correlation: Floats, answers: Floats) -> list[Floats]:
    """Return priors over the curves of a sound item, a flat one and a wrong option.

    They follow this test's own items, and lean on what is usual where items or students are few.
    """
    ease = ndtri(rate)
    biserial = correlation * np.sqrt(2 * np.pi * rate * (1 - rate)) * np.exp(ease**2 / 2)
    known = np.isfinite(biserial)
    trust = answers[known].sum() / (answers[known].sum() + 60)
    typical = trust * np.median(biserial[known] if known.any() else 0) + (1 - trust) * 0.35
    centre = (ease.sum() + 3 * 0.3) / (len(ease) + 3)
    spread = np.sqrt((((ease - centre) ** 2).sum() + 5 * 0.6**2) / (len(ease) + 5))
    like_the_rest = _log_t(_EASE, centre, spread)
    right = softmax(like_the_rest + _log_t(_BISERIAL, typical, 0.13))
    right += _FLAT * softmax(like_the_rest - (_BISERIAL / 0.07) ** 2 / 2)
    lure = softmax(_log_t(_EASE, -1.1, 0.7) + _log_t(_BISERIAL, -0.6 * typical, 0.17))
    # Where no item discriminates much, none is singled out for that.
    flat = min(_POOR, typical - _POOR) > _BISERIAL
    return [right * ~flat, right * flat, lure]


def _log_t(values: Floats, centre: float, scale: float) -> Floats:
    """Student's t with 12 degrees of freedom, whose tails allow for an unusual item."""
    return -6.5 * np.log1p(((values - centre) / scale) ** 2 / 12)


def _log_evidence(right: Floats, seen: Floats, priors: Floats) -> Floats:
    """Return the log marginal likelihood of each row of counts under each column of priors."""
    evidence = np.empty((len(right), priors.shape[1]))
    for start in range(0, len(right), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        log_likelihood = right[rows] @ _LOG_RIGHT + (seen[rows] - right[rows]) @ _LOG_WRONG
        peak = log_likelihood.max(axis=1, keepdims=True)
        evidence[rows] = np.log(np.exp(log_likelihood - peak) @ priors + 1e-300) + peak
    return evidence


def _log_odds_as_key(
    options: Options, chose: Floats, right: Floats, seen: Floats, prior: Floats
) -> Floats:
    """Weigh each option against the given key. Those who miss a key divide among the others."""
    takers = chose.sum(axis=1)
    rival = (takers > 0) & ~options.is_key
    rivals = np.bincount(options.item, rival)[options.item].clip(1)
    answers = seen.sum(axis=1)[options.item]

    def as_key(counts: Floats) -> Floats:
        took = counts.sum(axis=1)
        division = -gammaln(took + _LURES) - gammaln(answers - took + _LURES * rivals)
        return _log_evidence(counts, seen[options.item], prior)[:, 0] + division

    odds = as_key(chose) - as_key(right[options.item]) + np.log(_OTHER_OPTION / rivals)
    return np.where(rival, odds, -np.inf)
