"""Marginal maximum likelihood by accelerated EM, from several starts."""

from typing import NamedTuple

import numpy as np

from skillmine.core import progress
from skillmine.core.arrays import Floats
from skillmine.core.parallel import parallel_map
from skillmine.models.diagnosis.patterns import Patterns, distinct_rows
from skillmine.models.diagnosis.rules import BOUND, Layout

ROUGH, FINE = 0.3, 1e-6  # EM ends when a cycle of three EM steps gains less than this

_MOST_CYCLES = 1500
_FIRST_STARTS, _MOST_STARTS = 3, 24
_SEARCH_CELLS = 2**22  # patterns x classes x starts: what a wider search may cost
SAME_OPTIMUM = 1.5  # rough fits that end this close are taken to share an optimum
_SINGLE_PRECISION_CELLS = 2**19
_LEAST_PROPORTION = 1e-12


class Parameters(NamedTuple):
    rates: Floats
    proportions: Floats  # by class


class Optimum(NamedTuple):
    point: Parameters
    log_likelihood: float
    converged: bool


class Model:
    """A layout over *classes*: the sets of profiles that no item can tell apart."""

    def __init__(self, layout: Layout, monotone: bool) -> None:
        self.layout, self.monotone = layout, monotone
        group = layout.group_of_profile()
        first, self.class_of_profile = distinct_rows(group.T)
        self.class_sizes = np.bincount(self.class_of_profile)
        self.group = np.ascontiguousarray(group[:, first])  # step x class

    @property
    def parameter_count(self) -> int:
        """The customary count, which includes proportions that the items cannot tell apart."""
        return int(self.layout.parameters_per_item().sum()) + len(self.class_of_profile) - 1

    def profile_proportions(self, point: Parameters) -> Floats:
        """Share each class equally among its profiles, since the answers cannot divide it."""
        return (point.proportions / self.class_sizes)[self.class_of_profile]

    def by_group(self, counts: Floats) -> Floats:
        return np.bincount(self.group.ravel(), counts.ravel()).astype(float, copy=False)

    def em_step(
        self, patterns: Patterns, point: Parameters, allowed: Floats
    ) -> tuple[float, Parameters]:
        """Return the log-likelihood at `point`, and the next point.

        An extrapolated point may break the rules, so the M-step sets out from `allowed` rates.
        """
        counts = patterns.counts(point.rates[self.group], point.proportions)
        right, seen = self.by_group(counts.passed), self.by_group(counts.attempted)
        rates = self.layout.best_rates(right, seen, allowed, self.monotone)
        return counts.log_likelihood, Parameters(rates, _proportions(counts.students))


class Estimate(NamedTuple):
    model: Model
    point: Parameters
    log_likelihood: float
    converged: bool
    starts: tuple[float, ...]  # the log-likelihood at which each start was left, best first

    def bic(self, students: int) -> float:
        return float(-2 * self.log_likelihood + self.model.parameter_count * np.log(students))


def estimate(
    model: Model,
    patterns: Patterns,
    seeds: np.random.SeedSequence,
    *,
    starts: int | None = None,
    first: Parameters | None = None,
    tolerance: float = FINE,
) -> Estimate:
    """Optimum roughly from each start, and the rest of the way from the best.

    Unless `starts` is given, a few are tried, and many more only if those few disagree.
    """
    cells = len(patterns.weight) * len(model.class_sizes)
    working = patterns.in_single_precision() if cells > _SINGLE_PRECISION_CELLS else patterns

    def optima(points: list[Parameters], tolerance: float) -> list[Optimum]:
        return _best_first(parallel_map(_maximise_from, (model, working, tolerance), points))

    def random_starts(count: int) -> list[Parameters]:
        return [starting_point(model, np.random.default_rng(seed)) for seed in seeds.spawn(count)]

    progress.announce("Fitting the model")
    plain = first or starting_point(model)
    ends = optima([plain, *random_starts((starts or _FIRST_STARTS) - 1)], ROUGH)
    finalists = 1
    if ends[0].log_likelihood - ends[-1].log_likelihood > SAME_OPTIMUM:
        progress.announce("The starts disagree, so searching more widely")
        more = (
            0
            if starts
            else min(max(_SEARCH_CELLS // cells, 2 * len(ends)), _MOST_STARTS) - len(ends)
        )
        ends = _best_first(ends + optima(random_starts(more), ROUGH))
        finalists = -(-len(ends) // 6)
    ends[:finalists] = optima([end.point for end in ends[:finalists]], tolerance)

    point, log_likelihood, converged = ends[0]
    if working is not patterns:
        log_likelihood = patterns.counts(point.rates[model.group], point.proportions).log_likelihood
    others = (end.log_likelihood for end in ends[1:])
    return Estimate(model, point, log_likelihood, converged, (log_likelihood, *others))


def starting_point(model: Model, rng: np.random.Generator | None = None) -> Parameters:
    """Every start has success rising with each skill, so that skills keep their meaning."""
    shape = len(model.group), model.layout.q.shape[1]
    if rng is None:
        low, high, weights = np.full(shape[0], 0.2), np.full(shape[0], 0.8), np.ones(shape)
    else:
        low, high = rng.uniform(0.02, 0.35, shape[0]), rng.uniform(0.65, 0.98, shape[0])
        weights = rng.exponential(size=shape)
    return Parameters(
        model.layout.rising_rates(low, high, weights), _proportions(model.class_sizes * 1.0)
    )


def maximise(model: Model, patterns: Patterns, point: Parameters, tolerance: float) -> Optimum:
    """EM with squared extrapolation (Varadhan and Roland), dropping any leap that loses ground."""

    def step(point: Parameters) -> tuple[float, Parameters]:
        return model.em_step(patterns, point, point.rates)

    value, once = step(point)
    # A gain within the rounding of single precision means nothing.
    tolerance = max(tolerance, abs(value) * float(np.finfo(patterns.table.dtype).eps))
    longest, slow_cycles = 4.0, 0
    for _ in range(_MOST_CYCLES):
        before = value
        safe_value, twice = step(once)
        leap, length = _extrapolate(point, once, twice, longest)
        point = model.em_step(patterns, leap, twice.rates)[1]
        value, once = step(point)
        if value < safe_value:
            point, longest = twice, max(length / 4, 1)
            value, once = step(point)
        elif length == longest:
            longest *= 4
        # Long and short leaps alternate, so one slow cycle ends only a rough fit.
        slow_cycles = slow_cycles + 1 if value - before < tolerance else 0
        if slow_cycles == (1 if tolerance >= ROUGH else 2):
            return Optimum(point, value, True)
    return Optimum(point, value, False)


def _maximise_from(shared: tuple[Model, Patterns, float], point: Parameters) -> Optimum:
    model, patterns, tolerance = shared
    return maximise(model, patterns, point, tolerance)


def _best_first(climbs: list[Optimum]) -> list[Optimum]:
    return sorted(climbs, key=lambda end: -end.log_likelihood)


def _extrapolate(
    start: Parameters, once: Parameters, twice: Parameters, longest: float
) -> tuple[Parameters, float]:
    # Proportions move as square roots: many head for 0, and a leap past 0 then does no harm.
    a, b, c = (np.concatenate([p.rates, 2 * np.sqrt(p.proportions)]) for p in (start, once, twice))
    move, bend = b - a, c - 2 * b + a
    length = min(max(float(np.sqrt(move @ move / (bend @ bend + 1e-300))), 1), longest)
    leap, groups = a + 2 * length * move + length**2 * bend, len(start.rates)
    return Parameters(
        leap[:groups].clip(BOUND, 1 - BOUND), _proportions(leap[groups:] ** 2)
    ), length


def _proportions(students: Floats) -> Floats:
    return np.maximum(students / students.sum(), _LEAST_PROPORTION)
