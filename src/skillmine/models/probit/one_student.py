"""The passes of `propagation` for a single student, for whom a block would be mostly empty."""

import math

import numpy as np

from skillmine.core.arrays import Floats, Ints
from skillmine.core.compiling import kernel
from skillmine.models.probit.propagation import LEAST_LEFT, REACH
from skillmine.models.probit.students import PASSES


@kernel
def posterior(
    intercepts: Floats, loadings: Floats, prior: Floats, steps: Ints, level: Ints
) -> tuple[Floats, Floats]:
    """Return the mean and covariance of the levels, given a row of each array for each answer."""
    covariance, means = prior.copy(), np.zeros(len(prior))
    prior_precision = np.linalg.inv(prior)
    precisions, pulls = np.zeros(len(level)), np.zeros(len(level))  # the sites
    for _ in range(PASSES):
        margins, variances = loadings @ means, (loadings @ covariance * loadings).sum(axis=1)
        for at in range(len(level)):
            widening = 1 / max(1 - precisions[at] * variances[at], LEAST_LEFT)
            mean = (margins[at] - pulls[at] * variances[at]) * widening
            variance = variances[at] * widening
            precisions[at] = pulls[at] = 0
            for step in range(min(level[at] + 1, steps[at])):
                scale = (1 if level[at] > step else -1) / math.sqrt(1 + variance)
                z = max((mean + intercepts[at, step]) * scale, -REACH)
                mills = math.sqrt(2 / math.pi) * math.exp(-z * z / 2) / math.erfc(-z / math.sqrt(2))
                slope, bend = mills * scale, mills * (mills + z) * scale**2
                kept = 1 - bend * variance
                precisions[at] += bend / kept
                pulls[at] += (slope + bend * mean) / kept
                mean, variance = mean + variance * slope, variance * kept
        covariance[:] = np.linalg.inv(prior_precision + loadings.T * precisions @ loadings)
        means[:] = covariance @ (pulls @ loadings)
    return means, covariance
