import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skillmine import InputError, discover, score, simulate
from skillmine.core.alignment import items_right, matching_order
from skillmine.tasks.discover.run import PAPER_METHODS

SAVED = Path(__file__).parents[1] / "fixtures/format-1/factorisation.json"


@pytest.fixture(scope="module")
def topics():
    return simulate("topic-only", students=200, items=24, skills=3, unanswered=0.15).tables


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        *((model, {}) for model in PAPER_METHODS if model != "barnes"),
        ("nmf", {"loss": "frobenius"}),
        ("cluster", {"clustering": "hierarchical"}),
        ("cluster", {"clustering": "spectral"}),
    ],
)
def test_recovers_topics_and_who_is_good_at_them(topics, model, settings):
    found = discover(topics["responses"], model=model, skills=3, jobs=1, **settings)
    assert items_right(topics["true-q"], found.q).all() and found.verdict == "clear"
    mastery = found.mastery.to_numpy()[:, matching_order(topics["true-q"], found.q)]
    assert np.corrcoef(mastery.ravel(), topics["true-mastery"].to_numpy().ravel())[0, 1] > 0.7


@pytest.mark.parametrize(
    ("model", "settings"), [("barnes", {}), ("nmf-conjunctive", {"threshold": 0.3})]
)
def test_finds_several_skills_an_item_in_a_long_test(model, settings):
    truth = simulate("dina", items=60, skills=4, slip=0.05, guess=0.05, correlation=0).tables
    found = discover(truth["responses"], model=model, skills=4, jobs=1, **settings)
    assert items_right(truth["true-q"], found.q).mean() >= 0.9


@pytest.mark.parametrize("model", PAPER_METHODS)
def test_a_saved_model_scores_each_student_alone_and_loses_no_row(topics, model, tmp_path):
    answers = topics["responses"].astype(float).assign(easy=1.0, unseen=np.nan)
    answers.iloc[0] = np.nan
    found = discover(answers, model=model, skills=3, jobs=1)
    found.save(tmp_path)
    assert list(found.q.index) == list(answers) and list(found.mastery.index) == list(answers.index)
    assert (
        found.items["flag"]["easy"] == "everyone got the same mark"
        and not found.q.loc["easy"].any()
    )
    scored = score(tmp_path / "model.json", answers.iloc[::-3])
    np.testing.assert_allclose(scored.mastery, found.mastery.iloc[::-3], atol=2e-4)
    errors = (scored.predicted - answers.iloc[::-3]) ** 2
    assert np.nanmean(errors) < 0.8 * answers.var().mean()


def test_the_first_file_format_still_scores():
    answers = pd.DataFrame(
        [[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]], columns=[f"item{n}" for n in range(1, 7)]
    )
    predicted = score(SAVED, answers).predicted.to_numpy()
    assert (predicted.round() == answers.to_numpy()).all()


@pytest.mark.parametrize("fault", [{"loss": "l1"}, {"weights": [[-1, 0]] * 6}, {"means": [0.5]}])
def test_a_damaged_model_is_refused(fault, tmp_path):
    content = json.loads(SAVED.read_text())
    content["parameters"] |= fault
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=f"damaged: '{next(iter(fault))}'"):
        score(tmp_path / "model.json", pd.DataFrame(np.eye(6), columns=content["items"]))


def test_the_number_of_jobs_changes_nothing(topics):
    one, two = (discover(topics["responses"], model="nmf", skills=4, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.q_probability, two.q_probability)
    pd.testing.assert_frame_equal(one.mastery, two.mastery)


def test_the_command_writes_stability_and_counts_when_not_told(topics, command, tmp_path):
    topics["responses"].to_csv(tmp_path / "in.csv")
    status, out, _ = command(
        "discover", tmp_path / "in.csv", "--model", "nmf", "--restarts", 4, "--out", tmp_path / "o"
    )
    summary = json.loads((tmp_path / "o/summary.json").read_text())
    assert (status, summary["skills"], len(summary["restart_losses"])) == (0, 3, 4)
    assert summary["loss"] == min(summary["restart_losses"]) and "parallel analysis" in out
    assert summary["cophenetic_correlation"] > 0.95
    assert pd.read_csv(tmp_path / "o/consensus.csv", index_col=0).shape == (24, 24)


def test_no_skills_are_claimed_in_coin_flips_or_one_ability():
    coins = np.random.default_rng(0).integers(2, size=(200, 12))
    assert discover(coins, model="nmf", skills=3).verdict == "no-structure"
    assert (
        discover(simulate("one-ability").findings.responses, model="pca", skills=3).verdict
        == "one-ability"
    )


def test_rank_one_is_allowed_and_a_high_rank_is_warned_of(topics):
    few = topics["responses"].iloc[:12, :12]
    assert discover(few, model="nmf", skills=1).q.to_numpy().tolist() == [[1]] * 12
    for skills, warned in ((5, False), (6, True)):
        warnings = discover(few, model="nmf", skills=skills).findings.warnings
        assert ("high-rank" in [note.kind for note in warnings]) == warned


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"skills": 0}, "skills"),
        ({"skills": 25}, "skills"),
        ({"model": "barnes", "skills": 13}, "skills"),
        ({"loss": "l1"}, "loss"),
        ({"threshold": 2}, "threshold"),
        ({"restarts": 0}, "restarts"),
        ({"clustering": "kmeans"}, "clustering"),
        ({"model": "cluster", "clustering": "dbscan"}, "clustering"),
    ],
)
def test_impossible_settings_are_refused_by_name(topics, settings, named, cures):
    assert cures(discover, topics["responses"], **{"model": "nmf"} | settings) == [named]


@pytest.mark.parametrize(
    ("students", "items", "limit"), [(50, 2001, "2,000"), (11_000, 1000, "10,000,000")]
)
def test_a_table_past_the_limit_is_refused(students, items, limit):
    sparse = simulate(students=students, items=items, unanswered=0.995).findings.responses
    with pytest.raises(InputError, match=f"the limit is {limit}"):
        discover(sparse, model="cluster", skills=2)


@pytest.mark.parametrize(("students", "items", "limit"), [(5000, 12, "4,882"), (300, 1000, "244")])
def test_barnes_refuses_what_would_take_too_much_memory_or_time(students, items, limit):
    coins = np.random.default_rng(0).integers(2, size=(students, items))
    with pytest.raises(InputError, match=f"the limit is {limit} students"):
        discover(coins, model="barnes", skills=12)
