"""How an item's skills combine, and the success rates that best fit counted answers.

A step's *groups* are the sets of students that its rule can tell apart. The success rates of all
groups of all steps lie in one flat vector, `rates`.
"""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from scipy.optimize import nnls

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.rules import Rule

BOUND = 1e-4  # rates stay this far from 0 and 1, so that no answer is impossible

_EMPTY = 1e-7  # students lent to each group at its current rate, so that an empty one keeps it


@cache
def profiles(skills: int) -> Bools:
    """Return every profile x skill; skill k is bit k of the profile's number."""
    return (np.arange(2**skills)[:, None] >> np.arange(skills) & 1).astype(bool)


def group_of_subset(rule: Rule, size: int) -> Ints:
    """Return the group of each subset of an item's skills, numbered as in `profiles`."""
    subset = np.arange(2**size)
    if rule == Rule.NEEDS_ALL:
        return (subset == subset[-1]).astype(int)
    return np.minimum(subset, 1) if rule == Rule.NEEDS_ANY else subset


@cache
def design(rule: Rule, size: int) -> Floats:
    """Return the group x parameter matrix that turns a step's free parameters into its rates."""
    if rule == Rule.ADDS_UP and size > 1:
        return np.column_stack([np.ones(2**size), profiles(size)])
    return np.eye(group_of_subset(rule, size)[-1] + 1)


class Layout:
    """The groups of every step, given the items' skills, rules and numbers of steps."""

    def __init__(self, q: Bools, rules: Sequence[Rule], steps: Ints) -> None:
        self.q, self.rules, self.steps = q, tuple(rules), steps
        self.sizes = q.sum(axis=1)
        self.item_of_step = np.repeat(np.arange(len(q)), steps)
        kinds = [(rule, int(size)) for rule, size in zip(rules, self.sizes, strict=True)]
        self.kinds = [kinds[item] for item in self.item_of_step]
        self.widths = np.array([group_of_subset(*kind)[-1] + 1 for kind in self.kinds])
        self.first = np.cumsum(self.widths) - self.widths
        self.step_of_group = np.repeat(np.arange(len(self.widths)), self.widths)
        self._is_additive = np.array(
            [rule == Rule.ADDS_UP and size > 1 for rule, size in self.kinds]
        )

    def groups(self, step: int) -> slice:
        return slice(self.first[step], self.first[step] + self.widths[step])

    def group_of_profile(self) -> Ints:
        """Return step x profile positions in `rates`."""
        held = profiles(self.q.shape[1])
        rows = [
            group_of_subset(rule, size)[held[:, needs] @ (1 << np.arange(size))]
            for needs, rule, size in zip(self.q, self.rules, self.sizes, strict=True)
        ]
        return np.array(rows)[self.item_of_step] + self.first[:, None]

    def parameters_per_item(self) -> Ints:
        free = [design(*kind).shape[1] for kind in self.kinds]
        return np.bincount(self.item_of_step, free).astype(int)

    def rising_rates(self, low: Floats, high: Floats, weights: Floats) -> Floats:
        """Return rates that rise from `low` to `high` (by step) with the weighted skills held."""
        rates = np.empty(len(self.step_of_group))
        for step, width in enumerate(self.widths):
            held = profiles(int(width).bit_length() - 1)
            gain = held @ weights[step, : held.shape[1]]
            rates[self.groups(step)] = low[step] + (high[step] - low[step]) * gain / gain[-1]
        return rates

    def falling_steps(self, rates: Floats, by: float = 1e-9) -> Ints:
        """Return the steps on which one more skill somewhere means less success."""
        lower, upper = self._neighbours
        return np.unique(self.step_of_group[lower[rates[lower] > rates[upper] + by]])

    def best_rates(self, right: Floats, seen: Floats, rates: Floats, monotone: bool) -> Floats:
        """The M-step: improve on the allowed `rates`, given each group's expected counts."""
        right, seen = right + _EMPTY * rates, np.maximum(seen, 0) + _EMPTY
        observed = (right / seen).clip(0, 1)
        best = observed.copy()
        if monotone:
            for step in self.falling_steps(best):
                if not self._is_additive[step]:
                    own = self.groups(step)
                    best[own] = _isotonic(best[own], seen[own])
        for groups in self._additive:
            best[groups] = _additive_step(observed[groups], seen[groups], rates[groups], monotone)
        return best.clip(BOUND, 1 - BOUND)

    @cached_property
    def _neighbours(self) -> Ints:
        pairs = zip(self.first, self.widths, strict=True)
        return np.hstack([first + _one_skill_apart(width) for first, width in pairs])

    @cached_property
    def _additive(self) -> list[Ints]:
        """The step x group positions of the additive steps, one block for each number of skills."""
        return [
            self.first[self._is_additive & (self.widths == width), None] + np.arange(width)
            for width in np.unique(self.widths[self._is_additive])
        ]


@cache
def _one_skill_apart(width: int) -> Ints:
    """Return the lower and upper group of each pair that differs by one skill."""
    lower, skill = np.nonzero(~profiles(int(width).bit_length() - 1))
    return np.array([lower, lower | 1 << skill])


@cache
def _rises(width: int) -> Floats:
    """Return the group x pair matrix that gives each pair's upper rate minus its lower."""
    lower, upper = _one_skill_apart(width)
    return np.eye(width)[:, upper] - np.eye(width)[:, lower]


def _isotonic(observed: Floats, seen: Floats) -> Floats:
    """Return the likeliest rates that never fall with one more skill.

    For binomial counts these are the weighted least-squares rates, whose dual problem is a
    non-negative least squares over the pairs of neighbouring groups.
    """
    rises, root = _rises(len(seen)), np.sqrt(seen)
    pull = nnls(rises / root[:, None], -root * observed, maxiter=50 * rises.size)[0]
    return observed + rises @ pull / seen


@cache
def _additive_limits(size: int, monotone: bool) -> tuple[Floats, Floats]:
    """Return A and b such that A @ parameters >= b is allowed."""
    rows = design(Rule.ADDS_UP, size)
    if monotone:
        return np.vstack([np.eye(size + 1), -rows[-1]]), np.r_[BOUND, np.zeros(size), BOUND - 1]
    return np.vstack([rows, -rows]), np.repeat([BOUND, BOUND - 1], len(rows))


def _additive_step(observed: Floats, seen: Floats, rates: Floats, monotone: bool) -> Floats:
    """Take one step of Fisher scoring within the limits, for step x group arrays."""
    size = rates.shape[1].bit_length() - 1
    rows, (limits, floor) = design(Rule.ADDS_UP, size), _additive_limits(size, monotone)
    weights = seen / (rates * (1 - rates))
    whiten = np.linalg.inv(np.linalg.cholesky((rows.T * weights[:, None, :]) @ rows))
    target = whiten @ ((weights * observed) @ rows)[:, :, None]
    walls = whiten @ limits.T
    breach = floor - (target * walls).sum(axis=1)
    for step in np.flatnonzero((breach > 0).any(axis=1)):
        target[step, :, 0] += _shortest_move(walls[step], breach[step])
    best = ((target * whiten).sum(axis=1) @ rows.T).clip(BOUND, 1 - BOUND)

    def fit(p: Floats) -> Floats:
        return (seen * (observed * np.log(p) + (1 - observed) * np.log1p(-p))).sum(axis=1)

    before = fit(rates) - 1e-9
    for _ in range(8):
        if not (worse := fit(best) < before).any():
            return best
        best[worse] = (2 * rates[worse] + best[worse]) / 3
    return np.where(worse[:, None], rates, best)


def _shortest_move(walls: Floats, breach: Floats) -> Floats:
    """Return the shortest z with z @ walls >= breach (Lawson and Hanson's least distance)."""
    system, goal = np.vstack([walls, breach]), np.zeros(len(walls) + 1)
    goal[-1] = 1
    left = system @ nnls(system, goal, maxiter=50 * system.size)[0] - goal
    return -left[:-1] / left[-1]
