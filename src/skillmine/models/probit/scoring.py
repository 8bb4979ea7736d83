"""Mastery and predictions under a saved model of skills as levels."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from skillmine.core import progress
from skillmine.core.arrays import Floats
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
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
        students, runs = Students(answers), len(self.loadings)
        mastery, means, squares = np.zeros((3, answers.students, len(self.readout)))
        predicted = np.zeros((answers.students, answers.items if predict else 0), dtype=np.float32)
        for draw in map(ProbitDraw, self.intercepts, self.loadings, self.covariance):
            progress.checkpoint()
            posteriors = students.posteriors(draw)
            mean, variance = _along(self.readout, *posteriors)
            mastery += ndtr(mean / np.sqrt(variance + 1e-12)) / runs
            means += mean / runs
            squares += (mean**2 + variance) / runs
            if predict:
                predicted += self._shares(draw, *_along(draw.loadings, *posteriors)) / runs
        errors = np.sqrt(np.maximum(squares - means**2, 0))
        return Scores(mastery, predicted if predict else None, means, errors)

    def _shares(self, draw: ProbitDraw, mean: Floats, variance: Floats) -> Floats:
        """Return each student's expected share of each item's marks."""
        shares = ndtr((draw.intercepts[:, 0] + mean) / np.sqrt(1 + variance))
        shares = self.scale.worth[:, 0] + shares * np.diff(self.scale.worth)[:, 0]
        if len(graded := np.flatnonzero(self.scale.steps > 1)):
            scale = MarkScale(self.scale.cuts[graded], self.scale.worth[graded])
            shares[:, graded] = 0
            for node, weight in zip(*_QUADRATURE, strict=True):
                margin = (mean[:, graded] + node * np.sqrt(variance[:, graded])).T[:, None]
                passing = ndtr(draw.intercepts[graded, :, None] + margin)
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
