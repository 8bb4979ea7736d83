"""What a posterior over skill levels says about each item, and what to save of it."""

import numpy as np
from scipy.special import ndtri

from skillmine.core.scales import MasteryScale
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.posterior import Description, Posterior


def describe(posterior: Posterior, answers: Answers) -> Description:
    """Each run is saved as its mean parameters; averaging across runs would blur them."""
    intercepts, loadings, covariance = (
        np.array([np.mean([s[name] for s in run.snapshots], axis=0) for run in posterior.runs])
        for name in ("intercepts", "loadings", "covariance")
    )
    skills, dimensions = posterior.q.shape[1], loadings.shape[2]
    for run, order in enumerate(posterior.orders):
        order = np.concatenate([order, np.arange(skills, dimensions)])
        loadings[run], covariance[run] = loadings[run][:, order], covariance[run][order][:, order]
    loadings[loadings < 0.01] = 0
    mean = loadings.mean(axis=0)
    size = posterior.q.sum(axis=1)
    columns = {
        "rule": np.select([size == 0, size == 1], ["", "one skill"], "adds up"),
        "difficulty": np.where(answers.varies, -intercepts.mean(axis=0)[:, 0], np.nan),
    }
    readout = np.eye(skills, dimensions)
    if dimensions > skills:
        # Being good at a topic means general ability too, in the mix that its items ask for.
        readout[:, -1] = (posterior.probability.T @ mean[:, -1]) / (mean[:, :-1].sum(axis=0) + 1e-9)
        readout /= np.linalg.norm(readout, axis=1, keepdims=True)
        columns["general_loading"] = mean[:, -1]
    parameters = {
        "cuts": answers.scale.cuts,
        "worth": answers.scale.worth,
        "intercepts": intercepts.round(4),
        "loadings": loadings.round(4),
        "covariance": covariance,
        "readout": readout,
    }
    correlations = readout @ covariance.mean(axis=0) @ readout.T
    return Description(
        "probit", parameters, columns, mean[:, :skills], correlations, MasteryScale.ABOVE_AVERAGE
    )


def describe_no_skills(answers: Answers) -> Description:
    """Describe answers that depend on the item alone."""
    parameters = {
        "cuts": answers.scale.cuts,
        "worth": answers.scale.worth,
        "intercepts": ndtri(answers.pass_rates())[None].round(4),
        "loadings": np.zeros((1, answers.items, 1)),
        "covariance": np.ones((1, 1, 1)),
    }
    return Description(
        "probit", parameters, {"rule": ""}, None, np.empty((0, 0)), MasteryScale.ABOVE_AVERAGE
    )
