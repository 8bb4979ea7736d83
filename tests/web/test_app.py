import html
import tempfile
import time
from io import BytesIO
from threading import Event
from zipfile import ZipFile

import pytest

import skillmine
from skillmine.core import progress
from skillmine.core.notes import Option, spoken_in
from skillmine.web import workspaces
from skillmine.web.app import create_app
from skillmine.web.voice import PageVoice


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


@pytest.fixture
def client(scratch):
    with workspaces.Workspaces(jobs=1) as spaces:
        yield create_app(spaces).test_client()
    assert not list(scratch.iterdir())


def upload(client, answers, name=None, **others):
    """Return the address of the new workspace."""
    files = {role: (BytesIO(path.read_bytes()), path.name) for role, path in others.items()}
    files["answers"] = (BytesIO(answers.read_bytes()), name or answers.name)
    return client.post("/upload", data=files).location


def text(response):
    return html.unescape(response.text)


def finished(client, place):
    for _ in range(6_000):
        if client.get(f"{place}status").json["state"] != "running":
            return client.get(f"{place}progress", follow_redirects=True)
        time.sleep(0.05)
    pytest.fail("the analysis did not end")


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.invalid"},
        {"Host": "localhost.elsewhere.invalid"},
        {"Host": "localhost:80@elsewhere.invalid"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_requests_from_other_sites_are_refused(client, scratch, headers):
    data = {"answers": (BytesIO(b"a,b\n1,0"), "a.csv")}
    assert client.post("/upload", data=data, headers=headers).status_code == 403
    assert not files_in(scratch)


def test_the_pages_own_requests_are_taken(client):
    response = client.get("/", headers={"Host": "127.0.0.1:9", "Origin": "http://127.0.0.1:9"})
    assert response.status_code == 200
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    assert client.get("/", headers={"Host": "elsewhere.invalid"}).status_code == 403


def test_a_large_upload_is_refused(client, quiz, scratch):
    client.application.config["MAX_CONTENT_LENGTH"] = 1_000
    response = client.post("/upload", data={"answers": (BytesIO(quiz[0].read_bytes()), "a.csv")})
    assert response.status_code == 413
    assert "use the command line" in response.text
    assert not files_in(scratch)


def test_an_uploaded_name_is_never_a_path(client, quiz, tmp_path, scratch):
    place = upload(client, quiz[0], name="../../<b>escaped.csv")
    assert "How &lt;b&gt;escaped.csv was read" in client.get(place).text
    assert not list(tmp_path.rglob("*escaped*"))
    assert len(files_in(scratch)) == 1


@pytest.mark.parametrize("content", [b"", b"\x00\x01\x02\xff" * 50, b"only a line of prose"])
def test_a_bad_file_is_spoken_of_by_its_own_name(client, quiz, tmp_path, content):
    bad = tmp_path / "my marks.csv"
    bad.write_bytes(content)
    place = upload(client, bad)
    with spoken_in(PageVoice()), pytest.raises(skillmine.InputError, match="my marks") as refusal:
        skillmine.read(bad)
    assert refusal.value.args[0] in text(client.get(place))

    mended = {"answers": (BytesIO(quiz[0].read_bytes()), "mended.csv")}
    assert "120 students" in client.post(place, data=mended, follow_redirects=True).text


def test_the_reading_can_be_corrected(client, quiz):
    place = upload(client, quiz[0])

    def reread(**choices):
        return text(client.post(place, data=choices, follow_redirects=True))

    assert skillmine.read(quiz[0]).headline in reread()
    assert skillmine.read(quiz[0], ignore="Q1,Q2").headline in reread(ignore="Q1,Q2")
    assert skillmine.read(quiz[0]).headline not in reread(ignore="Q1,Q2")
    assert "takes a number, not 'half'" in reread(pass_mark="half")
    assert "needs your topics" in reread(task="fit", analyse="")


def test_results_can_be_renamed_downloaded_and_deleted(client, quiz, scratch):
    place = upload(client, quiz[0], q=quiz[1])
    client.post(place, data={"task": "fit", "analyse": "", "anonymous": "on"})
    assert "Mastery of the skills" in finished(client, place).text
    assert "Two skills would" in client.post(f"{place}report", data={"name-0": "geometry"}).text
    client.post(f"{place}report", data={"name-0": "Equations"})

    with ZipFile(BytesIO(client.get(f"{place}skillmine-results.zip").data)) as archive:
        assert {"report.html", "results.xlsx", "model.json"} <= set(archive.namelist())
        assert archive.read("mastery.csv").startswith(b"student,Equations,geometry\nStudent 1,")
    assert client.get(f"{place}files/..").status_code == 404
    assert client.get(f"{place[:-2]}/report").status_code == 404
    assert len(place) > 30

    client.post(f"{place}delete")
    assert client.get(f"{place}report").status_code == 404
    assert not files_in(scratch)


def test_a_run_shows_its_progress_and_can_be_cancelled(client, quiz, monkeypatch):
    started, ended = Event(), Event()

    def endless(*_, **__):
        progress.announce("Trying 3 skills")
        started.set()
        try:
            while not time.sleep(0.01):
                progress.checkpoint()
        finally:
            ended.set()

    monkeypatch.setattr(skillmine, "discover", endless)
    place = upload(client, quiz[0])
    client.post(place, data={"analyse": ""})
    assert started.wait(60)
    assert client.get(f"{place}status").json == {"state": "running", "message": "Trying 3 skills"}
    assert "cancelled" in client.post(f"{place}cancel", follow_redirects=True).text
    assert ended.wait(60)


def test_a_failed_run_is_explained_and_the_form_stays(client, quiz):
    place = upload(client, quiz[0])
    client.post(place, data={"analyse": "", "skills": "99"})
    page = finished(client, place).text
    assert "Cannot look for 99 skills" in page
    assert 'value="99"' in page


def test_a_cure_is_named_by_its_field_in_a_request_and_in_a_run(client, quiz, monkeypatch):
    def refuse(*_, **__):
        raise skillmine.InputError(
            "Try {cures}.", cures=(Option("key", "FILE"), Option("blank", "wrong"))
        )

    said = "Try 'Answer key' and 'A blank means: a wrong answer'."
    place = upload(client, quiz[0])
    monkeypatch.setattr(skillmine, "discover", refuse)
    client.post(place, data={"analyse": ""})
    assert said in text(finished(client, place))
    monkeypatch.setattr(skillmine, "read", refuse)
    assert said in text(client.post(place, follow_redirects=True))


def test_the_least_recent_workspace_makes_room(client, quiz, scratch, monkeypatch):
    monkeypatch.setattr(workspaces, "MOST_WORKSPACES", 2)
    first, second = upload(client, quiz[0]), upload(client, quiz[0])
    client.get(first)
    upload(client, quiz[0])
    assert (client.get(first).status_code, client.get(second).status_code) == (200, 404)
    assert len(files_in(scratch)) == 2
