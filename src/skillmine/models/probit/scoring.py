"""Mastery and predictions under a saved model of skills as levels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.special import ndtr

from skillmine.core import progress
from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
from skillmine.models.beliefs import (
    Belief,
    Cohort,
    alike,
    drawn_shares,
    normal_information,
    with_plain_item,
)
from skillmine.models.probit import one_student
from skillmine.models.probit.students import ProbitDraw, Students
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.rows import MOST_SKILLS

_QUADRATURE = np.polynomial.hermite_e.hermegauss(7)


@dataclass(frozen=True, eq=False)
class ProbitScorer:
    scale: MarkScale
    intercepts: Floats  # (runs, items, steps)
    loadings: Floats  # (runs, items, dimensions)
    covariance: Floats  # (runs, dimensions, dimensions)
    readout: Floats  # (skills, dimensions)

    mastery_scale = MasteryScale.ABOVE_AVERAGE
    uses_every_attempt = False

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        answers = Answers.of(responses, self.scale)
        runs = len(self.loadings)
        mastery, means, squares = np.zeros((3, answers.students, len(self.readout)))
        predicted = np.zeros((answers.students, answers.items if predict else 0), dtype=np.float32)
        for draw in map(ProbitDraw, self.intercepts, self.loadings, self.covariance):
            progress.checkpoint()
            posteriors = Students(answers).posteriors(draw)
            mean, variance = _along(self.readout, *posteriors)
            mastery += ndtr(mean / np.sqrt(variance + 1e-12)) / runs
            means += mean / runs
            squares += (mean**2 + variance) / runs
            if predict:
                margins = _along(draw.loadings, *posteriors)
                predicted += _shares(self.scale, draw.intercepts, *margins) / runs
        errors = np.sqrt(np.maximum(squares - means**2, 0))
        return Scores(mastery, predicted if predict else None, means, errors)

    def believe(self, answers: Responses) -> Belief:
        means, covariances = self._posterior(answers)

        def moments(weights: Floats) -> tuple[Floats, Floats]:
            variance = (weights @ covariances * weights).sum(axis=2)
            return (weights @ means[..., None])[..., 0], variance

        def predict(items: Ints) -> Floats:
            mean, variance = (each.reshape(1, -1) for each in moments(self.loadings[:, items]))
            again = np.tile(items, len(means))  # for each run
            scale = MarkScale(self.scale.cuts[again], self.scale.worth[again])
            shares = _shares(scale, np.vstack([*self.intercepts[:, items]]), mean, variance)
            return np.asarray(shares.reshape(len(means), -1).mean(axis=0))

        def information(items: Ints) -> Floats:
            mean, variance = moments(loadings := self.loadings[:, items])
            along = loadings @ covariances @ self.readout.T
            return normal_information(self.intercepts[:, items, 0] + mean, variance, along).mean(0)

        mean, variance = moments(self.readout)
        return Belief(ndtr(mean / np.sqrt(variance + 1e-12)).mean(axis=0), predict, information)

    def _posterior(self, answers: Responses) -> tuple[Floats, Floats]:
        """Return what `Students.posteriors` does, for one student under all the runs at once."""
        item = answers.item
        given = (self.scale.cuts[item] <= 1).sum(axis=1), self.scale.levels(answers)
        runs = [
            one_student.posterior(intercepts[item], loadings[item], prior, *given)
            for intercepts, loadings, prior in zip(
                self.intercepts, self.loadings, self.covariance, strict=True
            )
        ]
        means, covariances = map(np.array, zip(*runs, strict=True))
        return means, covariances

    def simulate(self, students: int, rng: Generator) -> Cohort:
        draw = ProbitDraw.mean([*map(ProbitDraw, self.intercepts, self.loadings, self.covariance)])
        levels = rng.multivariate_normal(np.zeros(len(draw.covariance)), draw.covariance, students)
        chances = ndtr(draw.intercepts[..., None] + (draw.loadings @ levels.T)[:, None])
        return Cohort(1.0 * (levels @ self.readout.T > 0), drawn_shares(self.scale, chances, rng))

    @cached_property
    def q(self) -> Bools:
        """A loading is a mean over draws, so one that an item seldom had is small but not 0."""
        own = self.loadings.mean(axis=0)[:, : len(self.readout)]
        return np.asarray(own > (own.max(axis=1, keepdims=True, initial=0) / 3).clip(0.1))

    def with_item(self, needs: Bools) -> Self:
        like, skills = alike(self.q, needs), len(needs)
        intercepts, loadings = (
            np.concatenate([each, each[:, like].mean(axis=1, keepdims=True)], axis=1)
            for each in (self.intercepts, self.loadings)
        )
        own = loadings[:, -1, :skills]
        own[:] = own.sum(axis=1, keepdims=True) * needs / needs.sum()
        scale = with_plain_item(self.scale)
        return replace(self, scale=scale, intercepts=intercepts, loadings=loadings)


def _shares(scale: MarkScale, intercepts: Floats, mean: Floats, variance: Floats) -> Floats:
    """Return each student's expected share of each item's marks."""
    shares = ndtr((intercepts[:, 0] + mean) / np.sqrt(1 + variance))
    shares = scale.worth[:, 0] + shares * np.diff(scale.worth)[:, 0]
    if len(graded := np.flatnonzero(scale.steps > 1)):
        scale = MarkScale(scale.cuts[graded], scale.worth[graded])
        shares[:, graded] = 0
        for node, weight in zip(*_QUADRATURE, strict=True):
            margin = (mean[:, graded] + node * np.sqrt(variance[:, graded])).T[:, None]
            passing = ndtr(intercepts[graded, :, None] + margin)
            shares[:, graded] += weight / np.sqrt(2 * np.pi) * scale.expected_shares(passing).T
    return np.asarray(shares)


def _along(weights: Floats, means: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """Return each student's mean and variance of weights . levels, for each row of weights."""
    products = (weights[:, :, None] * weights[:, None]).reshape(len(weights), means.shape[1] ** 2)
    variances = csr_array(products) @ covariances.reshape(len(means), -1).T
    return means @ weights.T, np.maximum(variances.T, 0)


def load(saved: SavedModel) -> ProbitScorer:
    items, skills, scale = len(saved.items), len(saved.skills), saved.mark_scale()
    loadings = saved.floats("loadings", (None, items, None), 0, 100)
    runs, _, dimensions = loadings.shape
    covariance = saved.floats("covariance", (runs, dimensions, dimensions), -100, 100)
    if not 0 < dimensions <= MOST_SKILLS + 1 or np.linalg.eigvalsh(covariance).min() <= 0:
        raise damaged("'covariance' is not a covariance matrix")
    return ProbitScorer(
        scale,
        saved.floats("intercepts", (runs, items, scale.cuts.shape[1]), -100, 100),
        loadings,
        covariance,
        saved.floats("readout", (skills, dimensions)) if skills else np.empty((0, dimensions)),
    )
