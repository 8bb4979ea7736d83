"""The two promises: what a release offered stays, and what it saved opens whole.

For each release, fixtures/releases has a list of all that it offered, and an archive of small
inputs, the folders that it wrote from them (less their reports and workbooks) and the scores that
those gave. Neither file ever changes.
"""

import inspect
import json
import re
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skillmine

RELEASES = Path(__file__).parent / "fixtures/releases"
OFFERED = (RELEASES / "0.1.0.txt").read_text().splitlines()
TEST, Q, LOG = "test/responses.csv", "test/q.csv", "log/responses.csv"
MODELS = ("binary", "continuous", "topics", "nmf")
RUNS = {
    **{model: ["discover", TEST, "--skills", 3, "--model", model] for model in MODELS},
    "count": ["count", TEST],
    "check": ["check", TEST, Q, "--model", "binary"],
    "fit": ["fit", TEST, Q],
    "learn": ["learn", LOG, "log/flawed-q.csv"],
    "read": ["read", TEST],
}
WITH_A_MODEL = [*MODELS, "check", "fit", "learn"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(RELEASES / "0.1.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(autouse=True)
def in_release(release, monkeypatch):
    monkeypatch.chdir(release)


def table(path):
    return pd.read_csv(path, index_col=0)


def test_every_name_argument_and_flag_is_still_offered(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    found = {*skillmine.__all__, *(f"Result.{name}" for name in dir(skillmine.Result))}
    for name in skillmine.__all__:
        if inspect.isfunction(function := getattr(skillmine, name)):
            parameters = inspect.signature(function).parameters.values()
            positional = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
            flags = re.findall(r"--[a-z][a-z-]+", command(name, "--help")[1])
            found |= {f"{name}({parameter.name}=)" for parameter in parameters}
            found |= {f"{name}: argument {at} is {each}" for at, each in enumerate(positional)}
            found |= {f"{name} {flag}" for flag in flags}
    offered = {line for line in OFFERED if ": " not in line or ": argument " in line}
    assert offered - found == set()


def test_every_route_of_the_local_page_is_still_offered():
    pytest.importorskip("flask", reason="the 'serve' extra is not installed")
    from skillmine.web.app import create_app

    routes = create_app(None).url_map.bind("localhost")
    offered = [line.split()[1:] for line in OFFERED if line.startswith("page: ")]
    assert offered
    assert [path for method, path in offered if not routes.test(path, method)] == []


@pytest.mark.parametrize("run", RUNS)
def test_every_file_column_and_key_is_still_written(run, command, tmp_path):
    assert command(*RUNS[run], "--out", tmp_path)[0] == 0
    found = {file.name for file in tmp_path.iterdir()}
    found |= {f"summary.json {key}" for key in json.loads((tmp_path / "summary.json").read_text())}
    for file in tmp_path.glob("*.csv"):
        found |= {f"{file.name} {column}" for column in pd.read_csv(file, nrows=0)}
    offered = {line.split(": ", 1)[1] for line in OFFERED if line.startswith(f"{run}: ")}
    assert {line for line in offered if not line.startswith("argument ")} - found == set()


@pytest.mark.parametrize("run", WITH_A_MODEL)
def test_a_released_model_gives_the_scores_that_it_gave(run):
    result = skillmine.score(f"saved/{run}", LOG if run == "learn" else TEST)
    for name in ("mastery", "predicted"):
        then, now = table(f"scored/{run}/{name}.csv"), getattr(result, name)
        assert list(now.index) == list(then.index)
        np.testing.assert_allclose(now, then, atol=0.1)  # the samplers' scores are estimates


@pytest.mark.parametrize("run", [*WITH_A_MODEL, "count"])
def test_a_released_folder_opens_whole(run, tmp_path):
    saved = Path("saved", run)
    names = {} if run == "count" else {table(saved / "q.csv").columns[0]: "Renamed"}
    skillmine.rename(saved, names).save(tmp_path)
    for file in saved.glob("*.csv"):
        then, now = table(file), table(tmp_path / file.name)
        assert now.shape == then.shape, file.name
        np.testing.assert_allclose(now.select_dtypes("number"), then.select_dtypes("number"), 1e-4)
    then, now = (json.loads((folder / "summary.json").read_text()) for folder in (saved, tmp_path))
    assert now.keys() >= then.keys()
    assert (now["verdict"], len(now["warnings"])) == (then["verdict"], len(then["warnings"]))
    if names:
        assert table(tmp_path / "mastery.csv").columns[0] == "Renamed"
        assert json.loads((tmp_path / "model.json").read_text())["skills"][0] == "Renamed"
