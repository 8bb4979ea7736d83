import numpy as np
import pytest

from skillmine.core.responses import Responses
from skillmine.models.binary.model import BINARY
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.chain import Run, Stretch, run_chain
from skillmine.models.sampling.posterior import Posterior
from skillmine.models.sampling.rows import RowPrior, to_masks
from skillmine.selection.repair.prior import CopyPrior


def run_at(*rows, skills=2):
    chain = type("Still", (), {"skills": skills})()
    return Run(chain, np.tile(rows, (10, 1)), [], None, np.zeros(3))


def test_chains_that_number_skills_differently_agree():
    posterior = Posterior.of([run_at(1, 1, 2, 2, 3), run_at(2, 2, 1, 1, 3)])
    assert posterior.q.tolist() == [[1, 0], [1, 0], [0, 1], [0, 1], [1, 1]]
    assert posterior.certainty == pytest.approx(1)


def test_disagreement_between_chains_lowers_the_probability():
    posterior = Posterior.of([run_at(1, 1, 2, 2, 3), run_at(2, 2, 1, 1, 2)])
    assert posterior.certainty == pytest.approx([1, 1, 1, 1, 0.5])
    assert posterior.probability[4].tolist() == [1, 0.5]
    assert posterior.disagreement.tolist() == [0, 0, 0, 0, 1]


def test_another_count_takes_its_share_and_q_agrees_with_what_is_left():
    own, other = (
        Posterior.of([run_at(1, 1, 2, 2, 2)]),
        Posterior.of([run_at(2, 2, 1, 1, 4, skills=3)]),
    )
    mixed = own.mixed_with([(other, 0.7)]).agreeing()
    assert mixed.probability[:, 1] == pytest.approx([0, 0, 1, 1, 0.3])
    assert mixed.q[:, 1].tolist() == [0, 0, 1, 1, 0]
    assert mixed.certainty == pytest.approx([1, 1, 1, 1, 0])


def test_locked_cells_never_move():
    rng, q = np.random.default_rng(1), np.array([[1, 0], [0, 1], [1, 1], [1, 0]])
    answers = Answers.of(Responses.from_matrix(rng.integers(2, size=(10, 4)).astype(float)))
    locked = np.array([[1, 1], [0, 1], [0, 0], [0, 0]], dtype=bool)
    chain = BINARY.start(answers, to_masks(q), CopyPrior.of(q, locked, answers.varies), rng)
    rows = run_chain(answers, Stretch(chain, 0, 300)).rows
    assert (rows[:, 0] == 1).all() and (rows[:, 1] & 2).all()
    assert len(set(rows[:, 2])) > 1


def test_a_size_of_row_that_the_model_rules_out_is_never_learned():
    prior = RowPrior.open(np.ones(10, dtype=bool), 2, np.array([0.0, 1.0]))
    prior.learn(np.random.default_rng(0), np.array([0] * 5 + [1] * 5))
    assert np.exp(prior.size_log_prior) == pytest.approx([0, 0.5])
