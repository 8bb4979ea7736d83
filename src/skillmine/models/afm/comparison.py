"""Compare skill maps by information criteria and by blocked cross-validation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from skillmine.core.arrays import Floats, Ints
from skillmine.core.parallel import parallel_map
from skillmine.models.afm.fitting import CLASSIC, Spreads, fit, fit_with_spreads
from skillmine.models.afm.log import Log, SkillMap

Model = tuple[SkillMap, Spreads]


class Assessment(NamedTuple):
    log_likelihood: float  # of the classic model
    parameters: int
    by_student: Floats  # (students,) held-out log probability
    by_item: Floats  # (items,)
    rmse_by_item: float


@dataclass(frozen=True, eq=False)
class _Folds:
    log: Log
    of_student: Ints
    of_item: Ints


def dealt(count: int, hands: int, rng: Generator) -> Ints:
    """Deal students or items at random into folds of equal size."""
    return rng.permutation(count) % hands


def assess(log: Log, models: list[Model], folds: int, rng: Generator) -> list[Assessment]:
    """Assess each map on the same answers and the same folds."""
    seen = np.unique(log.item)
    of_item = np.zeros(log.items, dtype=np.int64)
    of_item[seen] = dealt(len(seen), folds, rng)
    return parallel_map(_assess, _Folds(log, dealt(log.students, folds, rng), of_item), models)


def held_out_scores(logs: tuple[Log, Log], model: Model) -> Floats:
    """Fit to the first log, and score each student of the second."""
    (training, test), (skill_map, spreads) = logs, model
    return fit_with_spreads(training.under(skill_map), spreads).parameters.scores(test)


def _assess(folds: _Folds, model: Model) -> Assessment:
    log, (skill_map, spreads) = folds.log, model
    design = log.under(skill_map)
    rows = design.rows
    # A skill that nobody practised twice has no rate to estimate.
    counted = len(np.unique(rows.skill)) + len(np.unique(rows.skill[rows.practice > 0]))
    log_likelihood = fit(design, CLASSIC).log_likelihood

    # The folds share the few prior spreads; every other parameter is fitted afresh.
    spreads = fit_with_spreads(design, spreads).spreads
    by_student, by_item = np.zeros(log.students), np.zeros(log.items)
    for fold in np.unique(folds.of_student):
        held_out = folds.of_student == fold
        fitted = fit(log.only(~held_out).under(skill_map), spreads, tolerance=1e-4)
        by_student += fitted.parameters.scores(log.only(held_out))
    squared_error = 0.0
    for fold in np.unique(folds.of_item):
        held_out = folds.of_item[log.item] == fold
        fitted = fit(design.of_rows(np.flatnonzero(~held_out)), spreads, tolerance=1e-4)
        test = design.of_rows(np.flatnonzero(held_out))
        logit = fitted.logits(test)
        score = test.rows.share * logit - np.logaddexp(0, logit)
        by_item += np.bincount(test.rows.item, score, log.items)
        squared_error += float(((test.rows.share - expit(logit)) ** 2).sum())
    rmse = float(np.sqrt(squared_error / len(log.item)))
    return Assessment(log_likelihood, log.students + counted, by_student, by_item, rmse)
