"""The rounds of `posterior_of` for a single student, for whom NumPy's calls cost the most."""

import math

import numpy as np

from skillmine.core.arrays import Floats
from skillmine.core.compiling import kernel
from skillmine.models.hierarchical.posterior import ROUNDS, STEP, Answers

_REACH = 30.0  # standard deviations, within which a normal tail does not underflow


@kernel
def posterior(answers: Answers, weights: Floats, spreads: Floats) -> tuple[Floats, Floats]:
    """Return the effects' mean and covariance, given each answer's weights on them."""
    mean, covariance, prior = np.zeros(len(spreads)), np.diag(spreads**2), np.diag(spreads**-2.0)
    precisions, shifts = np.zeros(len(weights)), np.zeros(len(weights))  # the sites, over margins
    for turn in range(ROUNDS + 1):
        margins, variances = weights @ mean, (weights @ covariance * weights).sum(axis=1)
        for at, trials in enumerate(answers.trials):
            widening = 1 / (1 - precisions[at] * variances[at] / trials)
            margin = (margins[at] - shifts[at] * variances[at] / trials) * widening
            variance = variances[at] * widening
            scale, precision, pull = math.sqrt(1 + variance), 0.0, 0.0
            for sign in (1, -1):
                z = max(sign * (answers.easiness[at] + margin) / scale, -_REACH)
                gradient = math.exp(-z * z / 2) / math.erfc(-z / 2**0.5) * (2 / math.pi) ** 0.5
                curvature = gradient * (gradient + z) / (1 + variance)
                weight = trials * (0.5 + sign * (answers.share[at] - 0.5))
                weight /= 1 - variance * curvature
                precision += weight * curvature
                pull += sign * weight * gradient / scale
            step = STEP if turn else 1.0
            precisions[at] += step * (precision - precisions[at])
            shifts[at] += step * (pull + margin * precision - shifts[at])
        covariance[:] = np.linalg.inv(prior + weights.T * precisions @ weights)
        mean[:] = covariance @ (shifts @ weights)
    return mean, covariance
