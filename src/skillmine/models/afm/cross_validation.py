"""Compare skill maps by information criteria and by blocked cross-validation."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from skillmine.core.arrays import Floats, Ints
from skillmine.core.parallel import parallel_map
from skillmine.models.afm.fitting import (
    CLASSIC,
    PriorSds,
    fit,
    fit_empirical_bayes,
    log_probability,
)
from skillmine.models.afm.log import Log, SkillMap

Candidate = tuple[SkillMap, PriorSds]


class Validation(NamedTuple):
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


def random_folds(count: int, folds: int, rng: Generator) -> Ints:
    """Assign students or items at random to folds of equal size."""
    return rng.permutation(count) % folds


def cross_validate(
    log: Log, candidates: list[Candidate], folds: int, rng: Generator
) -> list[Validation]:
    """Cross-validate each map on the same answers and the same folds."""
    seen = np.unique(log.item)
    of_item = np.zeros(log.items, dtype=np.int64)
    of_item[seen] = random_folds(len(seen), folds, rng)
    return parallel_map(
        _cross_validate, _Folds(log, random_folds(log.students, folds, rng), of_item), candidates
    )


def held_out_log_likelihoods(logs: tuple[Log, Log], candidate: Candidate) -> Floats:
    """Fit to the first log, and score each student of the second."""
    (training, test), (skill_map, prior_sds) = logs, candidate
    fitted = fit_empirical_bayes(training.under(skill_map), prior_sds)
    return fitted.parameters.log_likelihoods(test.under(skill_map))


def _cross_validate(folds: _Folds, candidate: Candidate) -> Validation:
    log, (skill_map, prior_sds) = folds.log, candidate
    design = log.under(skill_map)
    rows = design.rows
    # A skill that nobody practised twice has no rate to estimate.
    counted = len(np.unique(rows.skill)) + len(np.unique(rows.skill[rows.practice > 0]))
    log_likelihood = fit(design, CLASSIC).log_likelihood

    # The folds share the few prior sds; every other parameter is fitted afresh.
    prior_sds = fit_empirical_bayes(design, prior_sds).prior_sds
    by_student, by_item = np.zeros(log.students), np.zeros(log.items)
    for fold in np.unique(folds.of_student):
        held_out = folds.of_student == fold
        fitted = fit(log.only(~held_out).under(skill_map), prior_sds, tolerance=1e-4)
        by_student += fitted.parameters.log_likelihoods(log.only(held_out).under(skill_map))
    squared_error = 0.0
    for fold in np.unique(folds.of_item):
        held_out = folds.of_item[log.item] == fold
        fitted = fit(design.of_rows(np.flatnonzero(~held_out)), prior_sds, tolerance=1e-4)
        test = design.of_rows(np.flatnonzero(held_out))
        logit = fitted.logits(test)
        by_item += np.bincount(test.rows.item, log_probability(test.rows.share, logit), log.items)
        squared_error += float(((test.rows.share - expit(logit)) ** 2).sum())
    rmse = float(np.sqrt(squared_error / len(log.item)))
    return Validation(log_likelihood, log.students + counted, by_student, by_item, rmse)
