"""The sampler on a person's Q-matrix."""

import numpy as np
import pandas as pd

from skillmine.core.errors import InputError
from skillmine.core.words import listed
from skillmine.models.binary.chain import BinaryChain
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import Chain
from skillmine.models.sampling.rows import MOST_SKILLS, WIDEST_ROW, FixedRows, to_masks
from skillmine.selection.candidates import Candidate, Effort, new_chain, run_all


def require_sampleable(q: pd.DataFrame) -> None:
    if q.shape[1] > MOST_SKILLS:
        raise InputError(
            f"The Q-matrix has {q.shape[1]} skills, and the limit for a test is {MOST_SKILLS}. "
            "Take one part of the test at a time, or use 'skillmine learn' for a tutor's skill map."
        )
    if (wide := q.sum(axis=1) > WIDEST_ROW).any():
        raise InputError(
            f"A question can need at most {WIDEST_ROW} skills, and Q gives more to "
            f"{listed(q.index[wide])}. Keep the skills that decide whether it is answered rightly."
        )


def fit_fixed_q(
    answers: Answers, model: str, q: pd.DataFrame, rng: np.random.Generator, rule: int | None = None
) -> Candidate:
    """Sample everything but Q. A `rule` from the binary kernels binds every item to it."""
    require_sampleable(q)
    cells, effort = q.to_numpy(np.int8), Effort.of(answers)
    chains: list[Chain] = [
        new_chain(answers, model, to_masks(cells), FixedRows.of(cells), each)
        if rule is None
        else BinaryChain(answers, to_masks(cells), FixedRows.of(cells), each, rule)
        for each in rng.spawn(2)
    ]
    return Candidate.of(model, run_all(answers, chains, effort.trial, effort.comparing))
