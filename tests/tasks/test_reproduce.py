"""The engine has its own tests and takes most of the time, so here PCA stands in for it."""

import numpy as np
import pandas as pd
import pytest

from skillmine import reproduce, simulate
from skillmine.tasks.discover.paper_methods import discover_by_paper_method
from skillmine.tasks.reproduce import counts, parts


@pytest.fixture
def quick(monkeypatch):
    def stand_in(responses, *, model, skills, seed):
        return discover_by_paper_method(responses, model="pca", skills=skills, seed=seed)

    monkeypatch.setattr(parts, "discover_by_engine", stand_in)
    monkeypatch.setattr(counts, "_NOISES", (0.05, 0.4))
    monkeypatch.setattr(counts, "_CLASSES", (200,))
    monkeypatch.setattr(counts, "_REAL_FOLDS", 3)


def test_the_command_runs_every_part(quick, command, tmp_path):
    simulate("topics").save(tmp_path)
    files = "--sat", tmp_path / "responses.csv", "--fractions", tmp_path / "responses.csv"
    status, out, _ = command("reproduce", *files, "--repeats", 2, "--out", tmp_path / "o")
    assert status == 0 and out.count("could not be found") == 2
    pictures = {file.stem for file in (tmp_path / "o").glob("*.png")}
    assert pictures == {"heat-maps", "sat", "sat-answers", "six-skills", "fractions", "breakdown"}

    def table(name):
        return pd.read_csv(tmp_path / f"o/{name}.csv", index_col=0)

    accuracy = table("topics")["method"]
    assert accuracy["1: topic sd 0"] < 0.5 and accuracy["Figure 1: topic only"] > 0.8
    assert np.isnan(accuracy["11: real Trivia"])
    assert table("sat")["engine"]["SAT: topic / ability"] == pytest.approx(1, abs=0.3)
    assert table("six-skills")["method"]["svd-drop, no noise"] == 6
    assert table("breakdown")["svd-crossing"].tolist() == [1, 0]


def test_knowing_the_true_skills_beats_nmf_and_the_seed_fixes_the_answer():
    one, two = (reproduce(only="causes", repeats=2, jobs=jobs).tables["causes"] for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    assert (one.loc["true skills known"] > one.loc["as written"]).all()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"only": "trivia"}, "only"),
        ({"only": ["sat"]}, "sat"),
        ({"sat": np.eye(12)}, "sat"),
        ({"fractions": np.eye(5)}, "fractions"),
        ({"repeats": 0}, "repeats"),
    ],
)
def test_impossible_settings_are_refused_by_name(settings, named, cures):
    assert cures(reproduce, **settings)[0] == named
