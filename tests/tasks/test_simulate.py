import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

import skillmine
from skillmine import InputError, simulate

TABLES = ("responses", "true-q", "true-mastery", "true-items")


def arrays(process, **settings):
    tables = simulate(process, students=4000, **settings).tables
    return *(tables[name].to_numpy(float) for name in TABLES[:3]), tables["true-items"]


@pytest.mark.parametrize(
    "process", ["conjunctive", "dina", "pairs", "dino", "compensatory", "additive"]
)
def test_answers_follow_the_rule_with_the_slip_and_guess_given(process):
    answers, q, mastery, _ = arrays(process, slip=0.05, guess=0.25)
    held = mastery @ q.T / q.sum(axis=1)
    ready = {"dino": held > 0, "compensatory": held, "additive": held}.get(process, held == 1)
    for level in np.unique(ready):
        assert answers[ready == level].mean() == pytest.approx(0.25 + 0.7 * level, abs=0.03)


def test_gdina_lies_between_guess_and_slip():
    answers, q, mastery, _ = arrays("gdina")
    held = mastery @ q.T / q.sum(axis=1)
    rates = [answers[held == share].mean() for share in (0, 0.5, 1)]
    np.testing.assert_allclose(rates, [0.15, 0.4, 0.9], atol=0.04)


def test_topics_follow_equation_2():
    answers, q, mastery, items = arrays("topics", topic_sd=0.5, ability_mean=0.3)
    levels = ndtri(mastery)
    np.testing.assert_allclose(np.cov(levels.T), 1 + 0.25 * np.eye(4), atol=0.08)
    assert levels.mean() == pytest.approx(0.3, abs=0.05)
    chance = ndtr(levels @ q.T - items["difficulty"].to_numpy())
    for low in (0, 0.25, 0.5, 0.75):
        band = (chance >= low) & (chance < low + 0.25)
        assert answers[band].mean() == pytest.approx(chance[band].mean(), abs=0.01)


def test_topic_only_has_no_ability_or_difficulty():
    answers = arrays("topic-only")[0]
    np.testing.assert_allclose(answers.mean(axis=0), 0.5, atol=0.03)
    assert abs(np.corrcoef(answers.T)[:10, 10:].mean()) < 0.02


def test_pairs_is_the_second_papers_test():
    answers, q, *_ = arrays("pairs")
    assert q.sum(axis=1).tolist() == [2] * 15 + [1] * 6 and len(np.unique(q, axis=0)) == 21
    assert 0.5 < answers.mean() < 0.6


def test_the_files_read_back_with_their_blanks(command, tmp_path):
    assert command("simulate", "--unanswered", 0.3, "--seed", 4, "--out", tmp_path)[0] == 0
    assert all((tmp_path / f"{name}.csv").exists() for name in TABLES)
    read = skillmine.read(tmp_path / "responses.csv").findings.responses.matrix()
    np.testing.assert_array_equal(
        read, simulate(unanswered=0.3, seed=4).findings.responses.matrix()
    )
    assert np.isnan(read).mean() == pytest.approx(0.3, abs=0.02)


def test_a_large_sparse_class_is_written_long():
    table = simulate(students=6000, items=1000, unanswered=0.99).tables["responses"]
    assert list(table) == ["student", "item", "correct"] and 55_000 < len(table) < 65_000


def test_a_given_q_keeps_its_names(tmp_path):
    (tmp_path / "q.csv").write_text("item,add,carry\na,1,0\nb,0,1\nc,1,1\n")
    tables = simulate("dina", q=tmp_path / "q.csv").tables
    assert list(tables["responses"]) == ["a", "b", "c"]
    assert list(tables["true-mastery"]) == ["add", "carry"]


def test_parameters_come_from_a_real_file_unless_given():
    real = simulate("topics", students=200, topic_sd=0.8, unanswered=0.2).tables
    settings = simulate(like=real["responses"], q=real["true-q"], ability_sd=2).statistics[
        "settings"
    ]
    assert (settings["students"], settings["ability_sd"]) == (200, 2)
    assert settings["topic_sd"] == pytest.approx(0.8, abs=0.15)
    assert settings["unanswered"] == pytest.approx(0.2, abs=0.02)


def test_a_tutor_log_comes_with_a_map_to_repair(command, tmp_path):
    options = "--process tutor-log --students 30 --steps 12 --learning-rate 0.2"
    assert command("simulate", *options.split(), "--out", tmp_path)[0] == 0
    assert pd.read_csv(tmp_path / "responses.csv").shape == (360, 3)
    assert pd.read_csv(tmp_path / "flawed-q.csv").shape == (60, 6)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"process": "rasch"}, "process"),
        ({"students": 0}, "students"),
        ({"students": 10.5}, "students"),
        ({"students": 10**6, "items": 1000}, "students items unanswered"),
        ({"items": 3, "skills": 4}, "skills items"),
        ({"slip": 0.6, "guess": 0.5}, "slip guess"),
        ({"slip": float("nan")}, "slip"),
        ({"unanswered": 1}, "unanswered"),
        ({"process": "topics", "topic_sd": -1}, "topic_sd"),
        ({"process": "topics", "slip": 0.1}, "slip"),
        ({"steps": 5}, "steps"),
        ({"like": np.eye(4)}, "like q"),
        ({"missing": 0.2}, "missing like unanswered"),
    ],
)
def test_impossible_settings_are_refused_by_name(settings, named, cures):
    assert " ".join(cures(simulate, **settings)).startswith(named)


def test_a_negative_seed_is_refused():
    with pytest.raises(InputError, match="seed"):
        simulate(seed=-1)


def test_a_topic_effect_implies_the_process_that_has_one():
    assert simulate(topic_sd=0.5).model == "topics"
