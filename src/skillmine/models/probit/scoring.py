"""Mastery and predictions under a saved continuous or topics model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from skillmine.core import progress
from skillmine.core.arrays import Floats
from skillmine.core.marks import MarkScale
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
from skillmine.models.probit import kernels
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.rows import MOST_SKILLS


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
        means, variances, mastery = np.zeros((3, answers.students, len(self.readout)))
        predicted = np.zeros((answers.students, answers.items if predict else 0), dtype=np.float32)
        for run in zip(self.intercepts, self.loadings, self.covariance, strict=True):
            progress.checkpoint()
            kernels.student_posteriors(
                answers.by_student,
                answers.by_item.steps,
                *run,
                self.readout,
                self.scale.worth,
                means,
                variances,
                predicted,
            )
            mastery += ndtr(means / np.sqrt(variances + 1e-12))
        predicted /= len(self.loadings)
        return Scores(mastery / len(self.loadings), predicted if predict else None)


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
