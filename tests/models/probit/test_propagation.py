import numpy as np
import pytest
from scipy.special import log_ndtr, ndtr, softmax
from scipy.stats import norm

from skillmine.core.responses import Responses
from skillmine.models.probit.draws import draw_items, scratch_for
from skillmine.models.probit.students import ProbitDraw, Students
from skillmine.models.sampling.answers import Answers

GRID = np.stack(np.meshgrid(*[np.linspace(-4.5, 4.5, 45)] * 2), axis=-1).reshape(-1, 2)


@pytest.fixture(scope="module")
def case():
    """Several blocks of students, with part marks, a few blanks and some rarely seen items."""
    rng, covariance = np.random.default_rng(0), np.array([[1, 0.4], [0.4, 1]])
    loadings = np.array([[1.0, 0], [0, 0.8], [0.6, 0.7], [1.2, 0], [0, 0.5], [0, 0]] * 2)
    draw = ProbitDraw(rng.normal(0, 0.7, (12, 2)), loadings, covariance)
    margins = rng.multivariate_normal([0, 0], covariance, 1100) @ loadings.T
    first, second = (rng.random(margins.shape) < ndtr(margins + b) for b in draw.intercepts.T)
    levels = first * (1.0 + second * (np.arange(12) % 5 == 2))
    levels[rng.random(levels.shape) < np.where(np.arange(12) % 4 == 3, 0.85, 0.1)] = np.nan
    answers = Answers.of(Responses.from_matrix(levels / np.nanmax(levels, axis=0)))
    passing = ndtr(draw.intercepts[..., None] + (loadings @ GRID.T)[:, None])
    by_level = answers.scale.level_chances(passing)
    likelihoods = by_level[np.arange(12), np.nan_to_num(levels).astype(int)]
    likelihoods[np.isnan(levels)] = 1
    log_prior = -0.5 * np.einsum("gi,ij,gj->g", GRID, np.linalg.inv(covariance), GRID)
    return answers, draw, likelihoods, softmax(log_prior + np.log(likelihoods).sum(axis=1), axis=1)


def test_posteriors_match_quadrature(case):
    answers, draw, _, exact = case
    means, covariances = Students(answers).posteriors(draw)
    assert means == pytest.approx(exact @ GRID, abs=0.03)
    squares = np.einsum("sg,gi,gj->sij", exact, GRID, GRID)
    assert covariances == pytest.approx(squares - means[:, :, None] * means[:, None], abs=0.04)


def test_cavity_chances_match_leaving_each_answer_out(case):
    answers, draw, likelihoods, exact = case
    students, inverse = Students(answers), np.zeros(answers.count, "f4")
    students.posteriors(draw)
    students.refresh(*draw[:2], np.linalg.inv(draw.covariance), inverse_chance=inverse)
    ours = answers.table(inverse).toarray()
    error = np.log(ours[ours > 0] / np.einsum("sg,sig->si", exact, 1 / likelihoods)[ours > 0])
    assert (ours > 0).sum() == answers.count
    assert abs(error.mean()) < 0.002 and error.std() < 0.02


def test_regressions_are_level_at_the_true_items(case):
    answers, draw, *_ = case
    students = Students(answers)
    students.posteriors(draw)
    sums = students.refresh(*draw[:2], np.linalg.inv(draw.covariance), np.tile([0, 1], (12, 1)))
    lower = sums.regressions[:, :4, :4]
    information = lower + np.tril(lower, -1).swapaxes(1, 2) + 1e-9 * np.eye(4)
    gradient = sums.regressions[:, 4, :4] - np.einsum(
        "jab,jb->ja", information, np.hstack(draw[:2])
    )
    chi_square = np.einsum("ja,jab,jb", gradient, np.linalg.inv(information), gradient)
    assert 20 < chi_square < 65  # on 38 degrees of freedom


def test_rows_follow_the_exact_posterior_of_a_regression():
    rng, copies = np.random.default_rng(1), 8000
    design = np.column_stack([np.ones(60), rng.normal(size=(60, 2))])
    target = design @ [0.2, 0.3, 0.25] + rng.normal(size=60)
    both = np.column_stack([design, target])
    intercepts, loadings, slopes = np.zeros((copies, 1)), *np.zeros((2, copies, 2))
    draw_items(
        scratch_for(3),
        np.tile(both.T @ both, (copies, 1, 1)),
        np.zeros((copies, 3, 3)),
        np.tile([0, 1], (copies, 1)),
        rng.gumbel(size=(copies, 4)),
        np.tile([0.4, 0.2], (2, 1)),
        np.ones(4),
        rng.standard_normal((copies, 3)),
        intercepts,
        loadings,
        slopes,
    )
    points = np.column_stack([rng.normal(0, 1.5, 100_000), rng.normal(0.4, 0.2, (100_000, 2))])
    points = points[(points[:, 1:] > 0).all(axis=1)]
    evidence = [
        np.exp(norm.logpdf(target, points * [1, row & 1, row >> 1] @ design.T).sum(axis=1)).mean()
        for row in range(4)
    ]
    exact = np.divide(evidence, sum(evidence))
    assert exact.max() < 0.9
    assert np.bincount((loadings > 0) @ [1, 2], minlength=4) / copies == pytest.approx(
        exact, abs=0.03
    )


def test_the_polynomials_match_the_normal_curve_far_into_its_tails():
    margins = np.linspace(-4.5, 4.5, 91)
    answers = Answers.of(Responses.from_matrix(np.ones((1, 91))))
    inverse = np.zeros(91, "f4")
    Students(answers).refresh(margins[:, None], np.zeros((91, 1)), np.eye(1), None, inverse)
    assert -np.log(inverse) == pytest.approx(log_ndtr(margins), rel=5e-4, abs=1e-4)
