"""A correction to AFM's logit: a regression on the features, and one hidden layer."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from skillmine.core import progress
from skillmine.core.arrays import Floats
from skillmine.models.tracing.histories import AFM_LOGIT

_UNITS, _BATCH = 64, 512
_PASSES, _MOST_STEPS = 20, 3_000
_STEP_SIZE = 0.008
_PRIOR_PRECISION = 12.0  # of each weight, on standardised features


class Network(NamedTuple):
    # Features are held to the range that was seen, beyond which nothing vouches for the weights.
    low: Floats  # (features,)
    high: Floats
    hidden: Floats  # (features + 1, units) the last row is the intercepts
    output: Floats  # (units,)
    linear: Floats  # (features + 1,)

    def logits(self, features: Floats) -> Floats:
        features = np.minimum(np.maximum(features, self.low), self.high)
        units = np.maximum(features @ self.hidden[:-1] + self.hidden[-1], 0)
        return np.asarray(units @ self.output + features @ self.linear[:-1] + self.linear[-1])


def fit_network(features: Floats, shares: Floats, rng: Generator) -> Network:
    """Find the posterior mode by Adam. With few answers the prior keeps it close to AFM."""
    answers, width = features.shape
    mean, scale = standardising(features)
    hidden = rng.standard_normal((width + 1, _UNITS), dtype=np.float32) / width**0.5
    weights = hidden, np.zeros(_UNITS, np.float32), np.zeros(width + 1, np.float32)
    _, output, linear = weights
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in weights]
    steps = min(_PASSES * answers // _BATCH + 50, _MOST_STEPS)
    inputs = np.ones((_BATCH, width + 1), dtype=np.float32)
    for step in range(1, steps + 1):
        progress.checkpoint()
        batch = rng.integers(answers, size=_BATCH)
        inputs[:, :-1] = (features[batch] - mean) * scale
        units = np.maximum(inputs @ hidden, 0)
        logit = features[batch, AFM_LOGIT] + units @ output + inputs @ linear
        error = (expit(logit) - shares[batch]) / _BATCH
        gradients = (
            inputs.T @ (error[:, None] * (units > 0)) * output,
            error @ units,
            error @ inputs,
        )
        size = _STEP_SIZE * (1 - step / steps) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for weight, gradient, (first, second) in zip(weights, gradients, moments, strict=True):
            gradient += _PRIOR_PRECISION / answers * weight
            first += 0.1 * (gradient - first)
            second += 0.001 * (gradient**2 - second)
            weight -= size * first / (np.sqrt(second) + 1e-8)
            weight[np.abs(weight) < 1e-12] = 0  # denormal numbers would slow every product
    hidden, linear = (unstandardised(each, mean, scale) for each in (hidden, linear))
    linear[AFM_LOGIT] += 1
    return Network(features.min(axis=0), features.max(axis=0), hidden, output, linear)


def standardising(features: Floats) -> tuple[Floats, Floats]:
    """Return each feature's mean and 1 / sd, which is 0 for a feature that hardly varies."""
    mean, sd = features.mean(axis=0, dtype=float), np.array([each.std() for each in features.T])
    return mean.astype(np.float32), np.where(sd > 1e-3, 1 / sd.clip(1e-3), 0).astype(np.float32)


def unstandardised(weights: Floats, mean: Floats, scale: Floats) -> Floats:
    """Turn weights on standardised features, with an intercept last, into weights on raw ones."""
    raw = (weights[:-1].T * scale).T
    return np.concatenate([raw, weights[-1:] - mean @ raw])
