import os
import shutil
import subprocess

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.special import kl_div
from sklearn.decomposition import NMF

from skillmine.models.factorisation import projection
from skillmine.papers import nmf


def case(blanks=0.0, students=60, items=15, rank=3, seed=0):
    rng = np.random.default_rng(seed)
    answers = rng.choice([0, 0.5, 1], (students, items), p=[0.4, 0.1, 0.5])
    answers[rng.random(answers.shape) < blanks] = np.nan
    data = nmf.Masked.of(answers)
    return answers, data, nmf.random_start(data, rank, rng)


def run(data, start, loss, iterations):
    return nmf.factorise(data, start, loss, tolerance=-1, most_iterations=iterations)


@pytest.mark.parametrize("loss", projection.LOSSES)
def test_agrees_with_scikit_learn_from_the_same_start(loss):
    answers, data, start = case()
    options = {"solver": "mu", "beta_loss": "kullback-leibler"} if loss == "kl" else {}
    peer = NMF(3, init="custom", tol=0, max_iter=40, **options)
    skills = peer.fit_transform(answers, W=start[1].copy(), H=start[0].T.copy())
    ours = run(data, start, loss, 40)
    np.testing.assert_allclose(ours.weights, peer.components_.T, atol=1e-8)
    np.testing.assert_allclose(ours.skills, skills, atol=1e-8)
    assert ours.loss == pytest.approx(peer.reconstruction_err_**2 / 2)


def test_agrees_with_r_from_the_same_start(tmp_path):
    rscript = shutil.which(os.environ.get("RSCRIPT_NMF", "Rscript"))
    if not rscript:
        pytest.skip("R is not installed")
    answers, data, start = case()
    for name, table in zip("vwh", (answers.T, start[0], start[1].T), strict=True):
        np.savetxt(tmp_path / name, table)
    code = """
    if (!suppressMessages(require(NMF))) quit(status = 9)
    m <- function(file) unname(as.matrix(read.table(file)))
    fit <- nmf(m("v"), 3, "brunet", seed = nmfModel(W = m("w"), H = m("h")), maxIter = 40)
    cat(format(c(t(basis(fit)), coef(fit)), digits = 15))
    """
    done = subprocess.run([rscript, "-e", code], cwd=tmp_path, capture_output=True, text=True)
    if done.returncode == 9:
        pytest.skip("R's NMF is not installed")
    assert done.returncode == 0, done.stderr
    ours = run(data, start, "kl", 40)
    theirs = np.array(done.stdout.split(), dtype=float).reshape(-1, 3)
    np.testing.assert_allclose(np.vstack([ours.weights, ours.skills]), theirs, atol=1e-8)


@pytest.mark.parametrize("students", [60, 2500])  # one block of students, and several
def test_masked_kl_matches_plain_numpy(students):
    answers, data, (weights, skills) = case(0.3, students)
    ours = run(data, (weights, skills), "kl", 15)
    values, seen = np.nan_to_num(answers), ~np.isnan(answers)
    for _ in range(15):
        skills = (skills * (values / (skills @ weights.T) @ weights) / (seen @ weights)).clip(1e-16)
        weights = weights * ((values / (skills @ weights.T)).T @ skills) / (seen.T @ skills)
    np.testing.assert_allclose(ours.weights, weights, atol=1e-9)
    assert ours.loss == pytest.approx(np.nansum(kl_div(answers, skills @ weights.T)))


def test_masked_frobenius_ends_at_each_students_least_squares():
    answers, data, start = case(0.3)
    ours = run(data, start, "frobenius", 1500)
    assert ours.loss == pytest.approx(np.nansum((answers - ours.skills @ ours.weights.T) ** 2) / 2)
    best = [nnls(ours.weights[~np.isnan(row)], row[~np.isnan(row)])[0] for row in answers]
    np.testing.assert_allclose(ours.skills, best, atol=1e-4)
    np.testing.assert_allclose(
        projection.skills_given(data, ours.weights, "frobenius"), best, atol=1e-4
    )


@pytest.mark.parametrize("loss", projection.LOSSES)
@pytest.mark.parametrize("seed", range(6))
def test_the_loss_never_rises(loss, seed):
    answers, _, start = case(0.15 * seed, rank=1 + seed, seed=seed)
    answers[0], answers[1], answers[:, 0] = np.nan, 0, np.nan
    losses = [run(nmf.Masked.of(answers), start, loss, steps).loss for steps in range(1, 15)]
    assert np.isfinite(losses).all() and (np.diff(losses) <= 1e-9).all()


@pytest.mark.parametrize("loss", projection.LOSSES)
def test_a_blank_is_filled_in_and_not_taken_as_wrong(loss):
    full = np.outer(np.linspace(0.3, 1, 20), np.linspace(0.4, 1, 10))
    rng = np.random.default_rng(0)
    data = nmf.Masked.of(np.where(rng.random(full.shape) < 0.3, np.nan, full))
    ours = run(data, nmf.random_start(data, 1, rng), loss, 100)
    np.testing.assert_allclose(ours.skills @ ours.weights.T, full, atol=1e-6)


def test_reaching_the_cap_is_not_convergence():
    _, data, start = case()
    assert not nmf.factorise(data, start, most_iterations=20).converged
    assert nmf.factorise(data, start).converged
