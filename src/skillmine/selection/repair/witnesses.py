"""What the rest of the test says about the students who answered one item.

Dividing each of the sampler's draws by the chance that it gives a student's answer takes that
answer back out. What is left can judge any row for the item, with no further sampling.

A row is judged as a claim that each of its skills matters. A model that may give a skill no weight
at all predicts as well with a wrong cell as without, so it could never show a gain from a drop.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtr

from skillmine.core import progress
from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.parallel import parallel_map
from skillmine.models.binary.kernels import ADDS_UP, MIXED, NEEDS_ALL, NEEDS_ANY
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import Chain
from skillmine.selection.candidates import Candidate, Effort

_EM_STEPS = 40
_PRIOR_ANSWERS = 0.5  # right and wrong in each group, so that an empty group has a rate
_RIDGE = 0.25  # the precision of a weak normal prior on each parameter
_COMMON_RULE = 0.2  # of the items with several skills
_LEAST_SHARE = 0.4  # of the row's mean loading
_PLAIN = 2.0  # standard errors between two groups of students


class Contrast(NamedTuple):
    """The share of marks earned without and with a skill, by students alike on some others."""

    without: float
    having: float
    others_held: float = 1.0  # the share of the other skills that these students have
    students: float = np.inf  # the expected number in the smaller of the two groups


class Witness(ABC):
    """The evidence on one item. A row is a mask over `skills`, the only ones in question."""

    def __init__(self, answers: Answers, item: int, skills: Ints):
        span = slice(*answers.by_item.start[item : item + 2])
        self.item, self.skills = item, skills
        self.students = answers.by_item.student[span]
        self.level = answers.by_item.level[span]
        level, steps = self.level[:, None], np.arange(answers.by_item.steps[item])
        self.passed, self.failed = level > steps, level == steps  # (answers, steps)
        self.worth = answers.scale.worth[item, : len(steps) + 1]
        self.totals = np.zeros((len(level), self._width()))

    @abstractmethod
    def _width(self) -> int:
        """Return the number of weighted sums kept for each answer."""

    @abstractmethod
    def observe(self, chain: Any) -> None:
        """Add the chain's present state to `totals`."""

    @abstractmethod
    def scores(self, row: Bools) -> Floats:
        """Return each answer's log probability under `row`, as if it had not been fitted."""

    @abstractmethod
    def contrast(self, row: Bools, place: int, *, where_it_shows: bool = False) -> Contrast:
        """Estimate freely what the skill at `place` adds to the row's other skills.

        With `where_it_shows`, students with fewer of those stand in if the usual ones show nothing.
        """

    def _chance(self, passing: Floats) -> Floats:
        """Turn the chances (answers, steps) of passing into that of each answer."""
        chances = np.where(self.passed, passing, np.where(self.failed, 1 - passing, 1))
        return np.asarray(np.maximum(chances.prod(axis=1), 1e-4))

    def _share(self, passing: Floats) -> float:
        return float(self.worth[0] + np.cumprod(passing) @ np.diff(self.worth))


class MasteryWitness(Witness):
    """Keeps the weight of each pattern of mastery."""

    rules: tuple[int, ...] = (NEEDS_ALL, NEEDS_ANY, ADDS_UP)  # those that the item might follow

    def _width(self) -> int:
        return 1 << len(self.skills)

    def observe(self, chain: Any) -> None:
        profiles = chain.profiles[self.students]
        needed = np.flatnonzero(chain.rows[self.item] >> np.arange(chain.skills) & 1)
        rates = chain.rates[self.item, : self.passed.shape[1]]
        weights = 1 / self._chance(rates.T[_patterns(profiles, needed)])
        self.totals[np.arange(len(profiles)), _patterns(profiles, self.skills)] += weights

    def scores(self, row: Bools) -> Floats:
        return self._best_rule(row)[1]

    def contrast(self, row: Bools, place: int, *, where_it_shows: bool = False) -> Contrast:
        has = np.arange(self._width()) >> place & 1
        single = np.arange(len(row)) == place
        others = row & ~single
        held, size = self._held(others), int(others.sum())
        # Where any one skill will do, another shows only in those who have none of the rest.
        among = 0 if self._best_rule(others | single)[0] == NEEDS_ANY else size
        groups = 2 * held + has
        shares = np.array([self._share(each) for each in self._fit(groups)[1].T]).reshape(-1, 2)
        students = self._belief(groups).sum(axis=1).reshape(-1, 2)
        # The error of a difference in shares is at most this.
        plainness = np.diff(shares)[:, 0] / np.sqrt((0.25 / (students + 1e-9)).sum(axis=1))
        if where_it_shows and plainness[among] < _PLAIN <= plainness.max():
            among = int(plainness.argmax())
        without, having = shares[among]
        return Contrast(without, having, among / size if size else 1.0, students[among].min())

    def _belief(self, groups: Ints) -> Floats:
        """Return the chance (groups, answers) that each answer's student is in each group."""
        weights = np.eye(groups.max() + 1)[groups].T @ self.totals.T
        return np.asarray(weights / weights.sum(axis=0))

    def _held(self, row: Bools) -> Ints:
        mask = int(row @ (1 << np.arange(len(row))))
        return np.bitwise_count(np.arange(self._width()) & mask).astype(int)

    def _best_rule(self, row: Bools) -> tuple[int, Floats]:
        held, size = self._held(row), row.sum()
        groups = {NEEDS_ALL: 1 * (held == size), NEEDS_ANY: 1 * (held > 0), ADDS_UP: held}
        rules = self.rules if size > 1 else (ADDS_UP,)
        return max(((rule, self._fit(groups[rule])[0]) for rule in rules), key=lambda r: r[1].sum())

    def _fit(self, groups: Ints) -> tuple[Floats, Floats]:
        """Fit a pass rate to each (step, group) by EM; return the answers' scores and the rates."""
        belief = self._belief(groups)
        # Answers at one level share their likelihood, so a step is two products for each level.
        levels, steps = np.arange(len(self.worth)), np.arange(len(self.worth) - 1)[:, None]
        passes, fails = 1.0 * (levels > steps), 1.0 * (levels == steps)
        by_level = [np.ascontiguousarray(belief[:, self.level == level]) for level in levels]
        likelihood = np.ones((len(levels), len(belief)))
        for _ in range(_EM_STEPS):
            counts = likelihood * [
                part @ (1 / (chances @ part))
                for chances, part in zip(likelihood, by_level, strict=True)
            ]
            passed, tried = passes @ counts, (passes + fails) @ counts
            rates = (passed + _PRIOR_ANSWERS) / (tried + 2 * _PRIOR_ANSWERS)
            likelihood = np.exp(passes.T @ np.log(rates) + fails.T @ np.log1p(-rates))
        joint = belief * likelihood.T[:, self.level]
        chance = joint.sum(axis=0)
        surprise = passes[:, None] - (passes + fails)[:, None] * rates[..., None]
        slopes = (joint / chance * surprise[..., self.level]).reshape(-1, len(chance))
        return np.log(chance) - _optimism(slopes.T), rates


class LevelWitness(Witness):
    """Keeps the weighted moments of each student's levels, and takes them to be normal."""

    def _width(self) -> int:
        return (len(self.skills) + 1) ** 2

    def observe(self, chain: Any) -> None:
        needed = np.flatnonzero(chain.loadings[self.item])
        pull = chain.levels[self.students[:, None], needed] @ chain.loadings[self.item, needed]
        intercepts = chain.intercepts[self.item, : self.passed.shape[1]]
        weights = 1 / self._chance(ndtr(intercepts + pull[:, None]))
        terms = np.column_stack(
            [np.ones(len(pull)), chain.levels[self.students[:, None], self.skills]]
        )
        self.totals += np.einsum("n,ni,nj->nij", weights, terms, terms).reshape(len(pull), -1)

    def scores(self, row: Bools) -> Floats:
        return self._fit(row, _LEAST_SHARE)[0]

    def contrast(self, row: Bools, place: int, *, where_it_shows: bool = False) -> Contrast:
        _, intercepts, loadings = self._fit(row | (np.arange(len(row)) == place), 0.0)
        weak, strong = (self._share(ndtr(intercepts + at * loadings[place])) for at in (-1, 1))
        return Contrast(weak, strong)

    def _fit(self, row: Bools, least_share: float) -> tuple[Floats, Floats, Floats]:
        """Fit a probit curve; return the answers' scores, the intercepts and the loadings."""
        size, steps = int(row.sum()), self.passed.shape[1]
        mixing = (1 - least_share) * np.eye(len(row))[:, row]
        mixing += least_share / max(size, 1) * row[:, None]
        moments = (self.totals / self.totals[:, :1]).reshape(-1, len(row) + 1, len(row) + 1)
        mean = moments[:, 0, 1:] @ mixing
        covariance = mixing.T @ moments[:, 1:, 1:] @ mixing - mean[:, :, None] * mean[:, None]
        sign = self.passed.astype(float) - self.failed

        def terms(point: Floats) -> tuple[Floats, Floats]:
            along = covariance @ point[steps:]
            spread_out = np.sqrt(1 + along @ point[steps:])[:, None]
            z = (point[:steps] + (mean @ point[steps:])[:, None]) / spread_out
            log_chance = log_ndtr(sign * z)
            rise = sign * np.exp(-0.5 * z * z - log_chance) / np.sqrt(2 * np.pi) / spread_out
            by_loading = rise.sum(axis=1, keepdims=True) * mean
            by_loading -= (rise * z).sum(axis=1, keepdims=True) * along / spread_out
            return (log_chance * np.abs(sign)).sum(axis=1), np.hstack([rise, by_loading])

        def loss(point: Floats) -> tuple[float, Floats]:
            scores, slopes = terms(point)
            return _RIDGE * point @ point / 2 - scores.sum(), _RIDGE * point - slopes.sum(axis=0)

        start = np.r_[np.zeros(steps), np.full(size, 0.5)]
        bounds = [(None, None)] * steps + [(0, None)] * size
        point = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-7).x
        scores, slopes = terms(point)
        return scores - _optimism(slopes), point[:steps], mixing @ point[steps:]


def witnesses(answers: Answers, fit: Candidate, skills: Mapping[int, Ints]) -> dict[int, Witness]:
    """Continue the fit's chains, and gather the evidence on each item about the given skills."""
    if not skills:
        return {}
    kind = MasteryWitness if fit.model == "binary" else LevelWitness
    pieces = [(run.chain, kind, skills) for run in fit.runs[:2]]
    rules = _likely_rules(fit) if kind is MasteryWitness else []
    pooled, *others = parallel_map(_gather, answers, pieces)
    for other in others:
        for item, witness in other.items():
            pooled[item].totals += witness.totals
    for item, witness in pooled.items():
        if isinstance(witness, MasteryWitness):
            witness.rules = rules[item]
    return pooled


def _likely_rules(fit: Candidate) -> list[tuple[int, ...]]:
    """Return for each item the rules that are common in the test, and its own usual ones."""
    snapshots = [snapshot for run in fit.runs for snapshot in run.snapshots]
    rows, rules = (np.array([each[name] for each in snapshots]) for name in ("rows", "rules"))
    rules = np.where(rules == MIXED, ADDS_UP, rules)
    choices = np.array([NEEDS_ALL, NEEDS_ANY, ADDS_UP])
    votes = ((rules[..., None] == choices) & (np.bitwise_count(rows) > 1)[..., None]).mean(axis=0)
    likely = (votes > 1 / 3) | (votes.sum(axis=0) >= _COMMON_RULE * votes.sum())
    return [tuple(choices[each]) for each in likely]


def _gather(
    answers: Answers, piece: tuple[Chain, type[Witness], Mapping[int, Ints]]
) -> dict[int, Witness]:
    chain, kind, skills = deepcopy(piece[0]), piece[1], piece[2]
    gathered = {item: kind(answers, item, each) for item, each in skills.items()}
    for _ in range(Effort.of(answers).comparing):
        progress.checkpoint()
        chain.sweep(answers, np.empty(0, dtype=np.float32))
        for witness in gathered.values():
            witness.observe(chain)
    return gathered


def _patterns(profiles: Ints, skills: Ints) -> Ints:
    patterns = np.zeros(len(profiles), dtype=np.int64)
    for place, skill in enumerate(skills):
        patterns |= (profiles >> skill & 1) << place
    return patterns


def _optimism(slopes: Floats) -> Floats:
    """Return what each answer's score owes to its own pull on the parameters, to first order."""
    information = slopes.T @ slopes + _RIDGE * np.eye(slopes.shape[1])
    return np.asarray((slopes @ np.linalg.inv(information) * slopes).sum(axis=1))
