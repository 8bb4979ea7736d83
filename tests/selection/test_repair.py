import numpy as np
import pytest

from skillmine.files.answers import read_responses
from skillmine.models.binary.kernels import NEEDS_ALL
from skillmine.models.sampling.answers import Answers
from skillmine.models.sampling.rows import to_masks
from skillmine.selection.repair.cells import keep_meaning
from skillmine.selection.repair.drafts import Draft, Sampler
from skillmine.selection.repair.evidence import contrast_in_words
from skillmine.selection.repair.prior import CopyPrior
from skillmine.selection.repair.review import review
from skillmine.selection.repair.witnesses import MasteryWitness, witnesses

Q = np.tile(np.eye(3, dtype=np.int8), (4, 1))


def draft_of(cells, locked=False):
    return Draft(cells, np.broadcast_to(locked, cells.shape), tuple("abcd"[: cells.shape[1]]))


def answers_to(q, students=200):
    rng = np.random.default_rng(0)
    held = rng.random((students, q.shape[1])) < 0.5
    right = rng.random((students, len(q))) < 0.1 + 0.8 * (held @ q.T == q.sum(axis=1))
    return Answers.of(read_responses(right.astype(int)))


@pytest.mark.parametrize("seed", range(20))
def test_no_flips_can_turn_a_skill_into_another(seed):
    rng = np.random.default_rng(seed)
    given = (Q == 1) | (rng.random(Q.shape) < 0.2)
    flips = [divmod(cell, 3) for cell in rng.permutation(Q.size)[: rng.integers(Q.size)]]
    q, limited = keep_meaning(given, flips)
    kept = (q & given).sum(axis=0)
    assert (kept >= np.maximum(given.sum(axis=0) / 3, 2)).all()
    assert (kept >= (q & ~given).sum(axis=0)).all()
    assert q.any(axis=1).all()
    assert {tuple(cell) for cell in np.argwhere(q != given)} <= set(flips)
    assert set(limited) <= {skill for _, skill in flips}


def test_a_swap_of_two_skills_is_held_back_but_one_moved_item_is_not():
    given = Q == 1
    swap = [(item, skill) for item in np.flatnonzero(~given[:, 2]) for skill in (0, 1)]
    q, limited = keep_meaning(given, swap)
    assert (q.tolist(), limited) == (given.tolist(), [0, 1])
    q, limited = keep_meaning(given, swap[:2])
    assert (q[0].tolist(), limited) == ([False, True, False], [])


def test_trust_in_a_q_falls_with_its_errors():
    def trust(rows):
        prior, rng = CopyPrior.of(Q, np.zeros(Q.shape, dtype=bool)), np.random.default_rng(0)
        draws = []
        for _ in range(50):
            prior.learn(rng, to_masks(rows))
            draws.append(np.abs(prior.cell_log_odds).mean())
        return np.mean(draws)

    assert trust(Q) > trust(np.roll(Q, 1, axis=1)) + 2


@pytest.mark.parametrize("model", ["binary", "continuous"])
def test_a_witness_prefers_the_true_row_to_the_one_that_was_fitted(model):
    answers, wrong = answers_to(Q), Q.copy()
    wrong[0] = [0, 1, 0]
    fit = Sampler(answers, np.random.default_rng(0)).as_written(draft_of(wrong), model).fit
    witness = witnesses(answers, fit, {0: np.arange(2)})[0]
    true, fitted, both = (
        witness.scores(np.array(row) == 1).sum() for row in ([1, 0], [0, 1], [1, 1])
    )
    assert true > both > fitted
    # The fitted row explains nothing, so it scores as a coin would.
    assert fitted / answers.students == pytest.approx(np.log(0.5), abs=0.03)


@pytest.mark.parametrize(
    ("students", "rates", "adding", "said"),
    [
        ([100, 100, 100, 100], [0.1, 0.1, 0.1, 0.9], True, "with b but not a, 10% got it right"),
        ([100, 100, 100, 100], [0.1, 0.7, 0.9, 0.9], True, "neither b nor a, 10% got it right"),
        ([100, 100, 100, 100], [0.1, 0.7, 0.9, 0.9], False, "with b but not a, 90% got it right"),
        ([100, 100, 2, 100], [0.1, 0.1, 0.5, 0.9], False, "Too few students differ in a"),
    ],
)
def test_evidence_comes_from_students_who_can_show_the_effect(students, rates, adding, said):
    pattern = np.repeat(np.arange(4), students)  # neither, a, b, both
    right = np.concatenate([np.arange(n) < n * p for n, p in zip(students, rates, strict=True)])
    answers = Answers.of(read_responses(np.column_stack([right, ~right]).astype(int)))
    witness = MasteryWitness(answers, 0, np.arange(2))
    witness.totals, witness.rules = np.eye(4)[pattern[witness.students]], (NEEDS_ALL,)
    contrast = witness.contrast(np.array([adding, True]), 0, where_it_shows=adding)
    assert said in contrast_in_words(contrast, "binary", "a", ["b"], part_marks=False)


def test_a_true_q_is_left_alone():
    found = review(answers_to(Q), draft_of(Q), "binary", np.random.default_rng(0))
    assert (found.proposals, found.simpler) == ([], None)
    assert found.certainty().min() > 0.8


def test_locks_stop_a_merge():
    answers, twins = answers_to(Q), np.column_stack([Q, Q[:, 2]])
    free = review(answers, draft_of(twins), "binary", np.random.default_rng(0))
    assert (free.proposals[0].change, free.proposals[0].skills) == ("merge", ("c", "d"))
    held = review(
        answers, draft_of(twins, [False] * 3 + [True]), "binary", np.random.default_rng(0)
    )
    assert "merge" not in [proposal.change for proposal in held.proposals]
    assert held.recommended.posterior.q[:, 3].tolist() == twins[:, 3].tolist()
