"""Where each student stands on each topic, how sure that is, and how it has changed."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from skillmine.core.arrays import Floats
from skillmine.core.parallel import parallel_map
from skillmine.core.responses import Responses
from skillmine.models.hierarchical.model import Curves, Model
from skillmine.models.hierarchical.posterior import Sums

_HALF_WIDTH = float(ndtri(0.95))  # of a 90% interval, in standard deviations


class Standing(NamedTuple):
    """Student x topic figures."""

    mastery: Floats  # the expected share of marks
    low: Floats
    high: Floats
    below_standard: Floats  # a probability
    own_level: Floats  # standard errors above the student's level on the whole test
    change: Floats | None = None  # in mastery, since the topic was first asked
    change_error: Floats | None = None  # taking the class's growth as known


class _Plan(NamedTuple):
    model: Model
    needed: Floats  # (topics,) the level that meets the standard
    beside_whole: Sums
    growth: tuple[Sums, Curves, Sums] | None  # the first levels and curves, and the steps since


def standing(model: Model, responses: Responses, standard: float) -> Standing:
    design, (levels, curves) = model.design, model.topics
    whole = design.mean_blends(model.marks[None]).repeat(len(levels.weights), axis=0)
    beside_whole = Sums.of(levels.weights - design.weights(whole, design.last_asked))
    growth = None
    if len(design.asked) > 1:
        first_levels, first_curves = model.topics_at(design.topics_asked.argmax(axis=0))
        growth = first_levels, first_curves, Sums.of(levels.weights - first_levels.weights)
    plan = _Plan(model, curves.level_for(standard), beside_whole, growth)
    batches = responses.in_batches(design.levels.students_at_once)
    return Standing(*np.concatenate(parallel_map(_figures, plan, batches), axis=1))


def _figures(plan: _Plan, responses: Responses) -> Floats:
    posterior, (levels, curves) = plan.model.posterior(responses), plan.model.topics
    mean, variance = posterior.of(levels)
    mastery, low, high = _shares(curves, mean, variance)
    gap, gap_variance = posterior.of(plan.beside_whole)
    below = ndtr((plan.needed - mean) / np.sqrt(variance))
    figures = [mastery, low, high, below, gap / np.sqrt(gap_variance + 1e-9)]
    if plan.growth:
        first_levels, first_curves, steps = plan.growth
        first_mean, first_variance = posterior.of(first_levels)
        first, first_low, first_high = _shares(first_curves, first_mean, first_variance)
        covariance = (variance + first_variance - posterior.of(steps)[1]) / 2
        correlation = covariance / np.sqrt(variance * first_variance)
        now, then = high - low, first_high - first_low
        width = np.sqrt((now**2 + then**2 - 2 * correlation * now * then).clip(0))
        figures += [mastery - first, width / (2 * _HALF_WIDTH)]
    return np.array(figures, dtype=np.float32)


def _shares(curves: Curves, mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
    sd = np.sqrt(variance)
    low, high = (curves.at(mean + side * _HALF_WIDTH * sd) for side in (-1, 1))
    return curves.expected(mean, sd), low, high
