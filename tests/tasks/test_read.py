import json
import subprocess
import sys

import pandas as pd

import skillmine
from skillmine.tasks import read as task

SHEET = "Quiz 3\nid,Q1,Q2,Total\nMax points,1,4,5\n007,1,3,4\n=A1,-1,1,1\nNA,,,\n"


def test_read_shows_its_work_and_writes_a_table_that_reads_back(command, tmp_path):
    (path := tmp_path / "quiz.csv").write_text(SHEET)
    status, shown, _ = command("read", path, "--missing", "-1,9", "--out", tmp_path / "out")
    assert status == 0
    for fact in ("3 students, 2 items", "a row for each student", "Quiz 3", "Total", "0.75"):
        assert fact in shown
    clean = tmp_path / "out/responses.csv"
    assert clean.read_text() == "student,Q1,Q2\n007,1,0.75\n'=A1,,0.25\nNA,,\n"
    first = skillmine.read(path, missing=[-1]).tables["responses"]
    pd.testing.assert_frame_equal(skillmine.read(clean).tables["responses"], first)
    assert json.loads((tmp_path / "out/summary.json").read_text())["answers"] == 3


def test_bad_input_exits_with_one_message(command, tmp_path):
    (path := tmp_path / "quiz.csv").write_text(SHEET)
    status, shown, error = command("read", path)
    assert (status, shown, error.count("\n")) == (2, "", 1)
    assert "--missing -1" in error


def test_the_input_is_never_overwritten(command, tmp_path):
    (path := tmp_path / "responses.csv").write_text("a,b\n1,0\n")
    assert command("read", path, "--out", tmp_path)[0] == 2
    assert path.read_text() == "a,b\n1,0\n"


def test_a_large_test_is_written_long_and_loses_nobody(tmp_path, monkeypatch):
    (path := tmp_path / "quiz.csv").write_text("id,a,b,c\nx,1,0,\ny,,,\n")
    wide = skillmine.read(path).tables["responses"]
    with monkeypatch.context() as patch:
        patch.setattr(task, "MOST_WIDE_CELLS", 1)
        skillmine.read(path).save(tmp_path / "out")
    long = tmp_path / "out/responses.csv"
    assert long.read_text().startswith("student,item,correct\n")
    pd.testing.assert_frame_equal(skillmine.read(long).tables["responses"], wide)


def test_a_csv_loads_no_heavy_reader(tmp_path):
    (path := tmp_path / "quiz.csv").write_text("a,b\n1,0\n")
    heavy = {
        "polars",
        "python_calamine",
        "pyreadstat",
        "rdata",
        "numba",
        "scipy",
        "jinja2",
        "xlsxwriter",
    }
    code = f"from skillmine.cli.main import *; main(['read', {str(path)!r}]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not heavy & set(loaded.stdout.split())
