"""Penalised maximum likelihood, for mastery and the baselines."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from skillmine.core import progress
from skillmine.core.arrays import Floats
from skillmine.models.afm.fitting import log_probability


def logistic_regression(
    matrix: Any, shares: Floats, bounds: list[tuple[float, float]] | None = None
) -> Floats:
    """Fit a dense or sparse matrix, with a standard normal prior on each weight."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        logit = matrix @ weights
        return -log_probability(shares, logit).sum(), (expit(logit) - shares) @ matrix

    return posterior_mode(loss, (matrix**2).sum(axis=0) / 5, bounds)


def posterior_mode(
    loss: Callable[[Floats], tuple[float, Floats]],
    curvature: Floats,
    bounds: list[tuple[float, float]] | None = None,
) -> Floats:
    """Minimise a loss, given with its gradient, plus x . x / 2. Bounds must be 0 or infinite.

    A rough `curvature` for each parameter puts rare and common ones on one scale.
    """
    from scipy.optimize import minimize

    scale = 1 / np.sqrt(curvature + 1)

    def penalised(scaled: Floats) -> tuple[float, Floats]:
        progress.checkpoint()
        x = scale * scaled
        value, gradient = loss(x)
        return float(value + x @ x / 2), scale * (gradient + x)

    options = {"maxiter": 300, "ftol": 1e-7}
    found = minimize(
        penalised, np.zeros(len(scale)), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    return np.asarray(scale * found.x)
