import numpy as np
import pytest

from skillmine.core.responses import Responses
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import Run, Stretch, run_chain
from skillmine.models.sampling.posterior import Posterior
from skillmine.models.sampling.rows import RowPrior, to_masks
from skillmine.selection.candidates import MODELS, new_chain
from skillmine.selection.prerequisites import allowing_prerequisites, possible_prerequisites
from skillmine.selection.repair.prior import CopyPrior


def run_at(*rows, skills=2):
    chain = type("Still", (), {"skills": skills})()
    return Run(chain, np.tile(rows, (10, 1)), [], np.zeros(3), np.zeros(3))


def test_chains_that_number_skills_differently_agree():
    posterior = Posterior.of([run_at(1, 1, 2, 2, 3), run_at(2, 2, 1, 1, 3)])
    assert posterior.q.tolist() == [[1, 0], [1, 0], [0, 1], [0, 1], [1, 1]]
    assert (posterior.certainty == 1).all()


def test_disagreement_between_chains_lowers_the_probability():
    posterior = Posterior.of([run_at(1, 1, 2, 2, 3), run_at(2, 2, 1, 1, 2)])
    assert posterior.certainty.tolist() == [1, 1, 1, 1, 0.5]
    assert posterior.probability[4].tolist() == [1, 0.5]
    assert posterior.disagreement.tolist() == [0, 0, 0, 0, 1]


def test_a_skill_seen_only_on_top_of_another_is_hedged():
    posterior = Posterior.of([run_at(1, 1, 3, 3)])
    assert possible_prerequisites(posterior.q) == [(0, 1)]
    assert allowing_prerequisites(posterior).probability[2].tolist() == [0.5, 1]
    assert possible_prerequisites(Posterior.of([run_at(1, 2, 3, 3)]).q) == []


@pytest.mark.parametrize("model", MODELS)
def test_the_yardstick_matches_really_hiding_answers(model):
    rng, q = np.random.default_rng(0), np.repeat(np.eye(2, dtype=int), 6, axis=0)
    chances = np.where((rng.random((1500, 2)) < 0.5) @ q.T, 0.85, 0.2)
    right = rng.random(chances.shape) < chances
    answers = Answers.of(Responses.from_matrix(right.astype(float)))
    prior = RowPrior.open(answers.varies, 2, 1 if model == "topics" else 2)
    run = run_chain(answers, Stretch(new_chain(answers, model, to_masks(q), prior, rng), 30, 60))
    # The best that any model can do: the true one, with each answer hidden in turn.
    evidence = np.where(right, np.log(0.85 / 0.2), np.log(0.15 / 0.8))
    held = 1 / (1 + np.exp(evidence - evidence @ q @ q.T))
    best = np.log(np.where(right, 0.2 + 0.65 * held, 0.8 - 0.65 * held)).mean()
    slack = 0.003 if model == "binary" else 0.025
    assert best - slack < run.score / answers.count < best + 0.001


def test_locked_cells_never_move():
    rng, q = np.random.default_rng(1), np.array([[1, 0], [0, 1], [1, 1], [1, 0]])
    answers = Answers.of(Responses.from_matrix(rng.integers(2, size=(10, 4)).astype(float)))
    locked = np.array([[1, 1], [0, 1], [0, 0], [0, 0]], dtype=bool)
    chain = new_chain(answers, "binary", to_masks(q), CopyPrior.of(q, locked), rng)
    rows = run_chain(answers, Stretch(chain, 0, 300)).rows
    assert (rows[:, 0] == 1).all() and (rows[:, 1] & 2).all()
    assert len(set(rows[:, 2])) > 1
