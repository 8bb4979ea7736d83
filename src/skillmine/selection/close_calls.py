"""Doubt about the model and the number of skills, carried into the probabilities of Q."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skillmine.core.alignment import matching_order
from skillmine.core.thresholds import CONVINCING, SEVERAL
from skillmine.models.sampling.posterior import Posterior, reordered
from skillmine.models.sampling.rows import to_cells, to_masks
from skillmine.selection.candidates import Candidate

_LOG_ODDS_PER_ERROR = 1.7  # makes the logistic curve match the normal one
_NEGLIGIBLE = 0.02
_FAINT_GAIN = 0.003  # for each answer, from skills that are real but hard to see


class Weighted(NamedTuple):
    fit: Candidate
    weight: float


def close_calls(chosen: Candidate, fits: list[Candidate], one_ability: Candidate) -> list[Weighted]:
    """Weigh the fits that were nearly chosen. One at the point of being chosen has even odds."""
    fewer = [fit for fit in fits if fit.skills < chosen.skills]
    last_skill = min(chosen.gain_over(fit).z for fit in [one_ability, *fewer])
    # Where the last skill barely showed, the data may well be hiding another.
    bars = {-1: -CONVINCING, 0: 0.0, 1: min(last_skill / 4, CONVINCING + 0.5)}
    others = [fit for fit in fits if fit is not chosen and fit.skills > 1]
    leads = np.array(
        [fit.gain_over(chosen).z - bars[np.sign(fit.skills - chosen.skills)] for fit in others]
    )
    odds = np.exp(_LOG_ODDS_PER_ERROR * np.minimum(leads, 0))
    weights = odds / (1 + odds.sum())
    return [Weighted(*each) for each in zip(others, weights, strict=True) if each[1] > _NEGLIGIBLE]


def unseen_skills(fits: list[Candidate], one_ability: Candidate, answers: int) -> list[Weighted]:
    """Weigh the best fit with several skills, where it failed to beat one ability.

    That failure says little if it nearly succeeded, or if faint skills would have failed too.
    """
    several = [fit for fit in fits if fit.skills > 1]
    if not several:
        return []
    best = max(several, key=lambda fit: (fit.uses_every_skill(), fit.score))
    gain, faint = best.gain_over(one_ability), _FAINT_GAIN * answers
    faint_or_none = faint * (gain.value - faint / 2) / (gain.standard_error**2 + 1e-9)
    odds = np.exp(min(max(_LOG_ODDS_PER_ERROR * (gain.z - SEVERAL), faint_or_none), 0))
    return [Weighted(best, odds / (1 + odds))] if odds > _NEGLIGIBLE else []


def hedged(posterior: Posterior, close: list[Weighted]) -> Posterior:
    """Mix the close calls' draws of Q into the posterior's probabilities. Q itself stays."""
    own, skills = 1 - sum(weight for _, weight in close), posterior.q.shape[1]
    certainty, probability = own * posterior.certainty, own * posterior.probability
    for fit, weight in close:
        width = max(skills, fit.skills)
        reference = np.pad(posterior.probability, ((0, 0), (0, width - skills)))
        for run in fit.runs:
            order = matching_order(reference, to_cells(run.rows, width).mean(axis=0))
            rows, share = reordered(run.rows, order), weight / len(fit.runs)
            certainty += share * (rows == to_masks(posterior.q)).mean(axis=0)
            probability += share * to_cells(rows, skills).mean(axis=0)
    return replace(posterior, certainty=certainty, probability=probability)
