from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

from skillmine.core.responses import Responses
from skillmine.files.answers import read_responses
from skillmine.items import classical as module
from skillmine.items.classical import Classical
from skillmine.items.options import option_table
from skillmine.items.table import item_table

FULL_MARKS = np.array([1, 1, 2, 4, 1, 1, 2, 1])


def points_of(students):
    rng = np.random.default_rng(0)
    level = rng.normal(size=(students, 1)) + np.linspace(-1.5, 1.5, 8)
    return rng.binomial(FULL_MARKS, 1 / (1 + np.exp(-1.5 * level))).astype(float)


def responses_of(points):
    return replace(Responses.from_matrix(points / FULL_MARKS), full_marks=FULL_MARKS)


def alpha_of(points):
    items = points.shape[1]
    return items / (items - 1) * (1 - points.var(axis=0).sum() / points.sum(axis=1).var())


def test_the_figures_are_the_textbooks_with_part_marks_and_in_blocks(monkeypatch):
    monkeypatch.setattr(module, "_BLOCK", 100)
    points = points_of(60)
    found, total = Classical.of(responses_of(points)), points.sum(axis=1)
    np.testing.assert_allclose(found.scores, total, atol=1e-9)
    assert found.alpha == pytest.approx(alpha_of(points))
    for at, item in enumerate(points.T):
        assert found.discrimination[at] == pytest.approx(np.corrcoef(item, total - item)[0, 1])
        assert found.alpha_without[at] == pytest.approx(alpha_of(np.delete(points, at, axis=1)))
    covariance, pairs = np.cov(points.T), np.triu_indices(8, 1)
    loading = least_squares(lambda x: (covariance - np.outer(x, x))[pairs], np.ones(8)).x
    common, unique = loading.sum() ** 2, np.trace(covariance) - loading @ loading
    assert found.omega() == pytest.approx(common / (common + unique), abs=1e-3)


def test_an_easy_booklet_does_not_pass_for_ability():
    flips = (np.random.default_rng(0).random((400, 12)) < np.repeat([0.9, 0.5, 0.1], 4)) * 1.0
    flips[:200, :4] = flips[200:, 8:] = np.nan
    found = Classical.of(Responses.from_matrix(flips))
    assert abs(found.discrimination).max() < 0.2 and found.structure < 2.5


def test_later_attempts_count_only_towards_the_success_rate():
    first = responses_of(points_of(40))
    log = first.of_answers(np.tile(np.arange(320), 2))
    log.share[320:] = 1
    once, twice = item_table(first), item_table(log)
    pd.testing.assert_series_equal(once["discrimination"], twice["discrimination"])
    np.testing.assert_allclose(twice["success_rate"], (once["success_rate"] + 1) / 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shares", [np.ones((12, 4)), np.eye(1), np.full((3, 2), np.nan)])
def test_answers_that_do_not_vary_give_no_figures(shares):
    found = Classical.of(Responses.from_matrix(shares))
    assert np.isnan([found.alpha, found.omega(), *item_table(found)["discrimination"]]).all()


def test_options_are_counted_by_thirds_of_the_class():
    choices = pd.DataFrame({"q1": list("BBCAAA"), "q2": list("BBAAAA"), "q3": list("BBABAA")})
    responses = read_responses(
        choices.assign(student=list("uvwxyz")), key=dict.fromkeys(choices, "A")
    )
    table = option_table(Classical.of(responses)).query("item == 'q1'").drop(columns="item")
    assert table.to_numpy().tolist() == [
        ["A", True, 3, 1 / 2, 0, 0.5, 1],
        ["B", False, 2, 1 / 3, 1, 0, 0],
        ["C", False, 1, 1 / 6, 0, 0.5, 0],
    ]
