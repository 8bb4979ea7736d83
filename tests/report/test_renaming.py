import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import skillmine
from skillmine import InputError
from skillmine.files.answers import read_responses
from skillmine.result import Result


def all_text(folder):
    """Every byte in a folder of results, with its archives unpacked."""
    parts = []
    for file in folder.iterdir():
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                parts += map(archive.read, archive.namelist())
        else:
            parts.append(file.read_bytes())
    return b"".join(parts).decode("latin-1")


def test_a_new_name_reaches_every_file(made_up, saved, command):
    folder = saved(made_up(warnings=("Doubt about skill1.",)))
    status, output, _ = command("rename", folder, "skill1=Long division", "skill2==x=1")
    assert (status, output.splitlines()[0]) == (0, "skill1 is now Long division")
    assert "skill1" not in all_text(folder)
    assert json.loads((folder / "model.json").read_text())["skills"] == [
        "Long division",
        "=x=1",
        "skill3",
    ]
    assert command("rename", folder / "model.json", "=x=1=Equations")[0] == 0
    assert list(pd.read_csv(folder / "q.csv")) == ["item", "Long division", "Equations", "skill3"]


@pytest.mark.parametrize("students", [30, 6_000])
def test_renaming_a_folder_equals_renaming_before_saving(made_up, saved, students):
    result, names = (
        made_up(students, wording={"q1": "Add"}),
        {"skill1": "skill2", "skill2": "skill1"},
    )
    direct = saved(result.rename(names), "direct")
    later = saved(skillmine.rename(saved(result), names), "later")
    for file in direct.iterdir():
        if file.suffix in (".csv", ".json", ".html"):
            assert (later / file.name).read_bytes() == file.read_bytes(), file.name
    assert result.rename(names).q["skill2"].equals(result.q["skill1"])


def test_the_file_for_datashop_takes_the_new_names(made_up, saved):
    before = b"Step ID\tStep Name\tKC (m)\tKC (m)\n1\tskill1\tskill1\t \n"
    folder = saved(made_up(attachments={"datashop-kc-model.txt": before}))
    after = skillmine.rename(folder, {"skill1": "a~~b"}).findings.attachments[
        "datashop-kc-model.txt"
    ]
    assert after == before.replace(b"skill1\t ", b"a~b\t ")


def test_only_whole_names_change(made_up):
    result = made_up(skills=["A", "skill1", "skill10"], headline="A test of skill1, skill10 and A.")
    renamed = result.rename({"skill1": "x", "A": "y"})
    assert renamed.headline == "A test of x, skill10 and y."


def test_suggested_names_can_be_taken(made_up, saved, command):
    result = made_up()
    assert "no suggested names" in command("rename", saved(result), "--suggested")[2]
    folder = saved(
        Result(replace(result.findings, given_q=result.q.set_axis(["a", "b", "c"], axis=1)))
    )
    assert command("rename", folder, "skill2=mine", "--suggested")[0] == 0
    assert list(pd.read_csv(folder / "mastery.csv")) == ["student", "a", "mine", "c"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "The skills are: skill1"),
        (["skill9=x"], "no skill called 'skill9'"),
        (["skill1"], "OLD=NEW"),
        (["skill1="], "1 to 100"),
        (["skill1=skill2"], "Two skills would be called"),
        (["skill1=student"], "heads a column"),
        (["skill1=a", "skill1=b"], "two new names"),
    ],
)
def test_bad_names_are_refused_and_change_nothing(made_up, saved, command, arguments, message):
    folder = saved(made_up())
    before = all_text(folder)
    status, _, error = command("rename", folder, *arguments)
    assert status == 2
    assert message in error
    assert all_text(folder) == before


def test_a_users_edits_are_not_undone(made_up, saved, command, tmp_path):
    folder = saved(made_up())
    (folder / "q.csv").write_text("my own notes")
    assert "changes made to q.csv" in command("rename", folder, "skill1=x")[2]
    with pytest.raises(InputError, match="overwrite"):
        skillmine.rename(folder, {"skill1": "x"}).save(folder)
    assert command("rename", folder, "skill1=x", "--out", tmp_path / "copy")[0] == 0
    assert (folder / "q.csv").read_text() == "my own notes"


def test_a_missing_or_damaged_folder_is_refused(made_up, saved, command, tmp_path):
    assert "not a folder of results" in command("rename", tmp_path, "a=b")[2]
    archive = saved(made_up()) / "report-data.npz"
    for content in (b"", b"junk", archive.read_bytes()[:500]):
        archive.write_bytes(content)
        assert "damaged" in command("rename", archive.parent, "a=b")[2]
    np.savez(archive, np.array([{}], dtype=object))
    assert "damaged" in command("rename", archive.parent, "a=b")[2]
    (saved(made_up()) / "model.json").unlink()
    assert "model.json" in command("rename", archive.parent, "a=b")[2]


def test_anonymous_leaves_names_out_of_every_file(made_up, saved, command):
    result = made_up(
        warnings=("Pupil-3 and 'Pupil-12' gave no answers.",),
        tables={"log": pd.DataFrame({"student": ["Pupil-2"]})},
    )
    folder = saved(result, anonymous=True)
    assert "Pupil" not in all_text(folder)
    assert "Student 3 and 'Student 12' gave" in (folder / "summary.json").read_text()
    mastery = pd.read_csv(folder / "mastery.csv", index_col=0)
    assert list(mastery.index[:2]) == ["Student 1", "Student 2"]
    np.testing.assert_allclose(mastery, result.mastery)

    assert "Pupil" in all_text(saved(result))
    assert command("rename", folder, "--anonymous")[0] == 0
    assert "Pupil" not in all_text(folder)


def test_anonymous_reaches_the_readers_messages(made_up, saved, tmp_path):
    long = "Secret " + "Long-name " * 8
    names = ["Secret O'Neil", "Secret O'Neil", long, long, "secret o'neil", "Secret Absent"]
    rows = [f"{name},{'' if 'Absent' in name else at % 2},," for at, name in enumerate(names)]
    (tmp_path / "quiz.csv").write_text("\n".join(["name,q1,q2,q3", *rows, "Other,1,0,1"]))
    responses = read_responses(tmp_path / "quiz.csv")
    result = made_up(list(responses.students), 3, responses=responses, warnings=responses.warnings)
    assert "Secret Long" in " ".join(result.warnings)
    assert "secret" not in all_text(saved(result, anonymous=True)).lower()


def test_anonymous_leaves_numbers_in_sentences_alone(made_up, saved):
    warning = "Check questions 1, 2 and 3 (30 answers)."
    result = made_up(
        students=[str(n) for n in range(30, 0, -1)], items=list("123456"), warnings=(warning,)
    )
    assert warning in (saved(result, anonymous=True) / "summary.json").read_text()
