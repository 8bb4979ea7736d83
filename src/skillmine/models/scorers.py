"""Scoring students under any saved model."""

from importlib import import_module

import numpy as np

from skillmine.core.parallel import parallel_map
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scorer, Scores, damaged

_SCORERS = (
    "binary",
    "probit",
    "one_ability",
    "factorisation",
    "diagnosis",
    "tracing",
    "hierarchical",
)
_READ_BY = {"afm": "tracing"}  # a saved AFM is a tracing model with nothing added
_STUDENTS_PER_PIECE, _PREDICTIONS_PER_PIECE = 2_500, 2_500_000


def load_scorer(saved: SavedModel) -> Scorer:
    if (package := _READ_BY.get(saved.scorer, saved.scorer)) not in _SCORERS:
        raise damaged(f"'{saved.scorer}' is not a kind of model")
    scorer: Scorer = import_module(f"skillmine.models.{package}.scoring").load(saved)
    return scorer


def piece_size(items: int, *, predict: bool) -> int:
    """Return the number of students to score at a time."""
    return min(_STUDENTS_PER_PIECE, _PREDICTIONS_PER_PIECE // (items if predict else 1) + 1)


def score_students(scorer: Scorer, responses: Responses, *, predict: bool) -> Scores:
    """Score groups of students side by side."""
    pieces = responses.in_batches(piece_size(len(responses.items), predict=predict))
    mastery, predicted = zip(*parallel_map(_score_piece, (scorer, predict), pieces), strict=True)
    return Scores(np.concatenate(mastery), np.concatenate(predicted) if predict else None)


def _score_piece(shared: tuple[Scorer, bool], responses: Responses) -> Scores:
    scorer, predict = shared
    return scorer.score(responses, predict=predict)
