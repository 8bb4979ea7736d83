import os
import re
import socket
import subprocess
import sys
from io import BytesIO

import pandas as pd
import pytest

# A first analysis compiles the kernels.
PATIENCE = 300_000
COMMAND_LINE = re.compile(r"(?<![\w-])--[a-z]|skillmine (discover|check|fit|review|learn)")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("server")
    program = "from skillmine.cli.main import main; raise SystemExit(main())"
    with subprocess.Popen(
        [sys.executable, "-c", program, "serve", "--jobs", "1", "--no-browser"],
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "TMPDIR": str(scratch)},
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()
    assert server.returncode == 0
    assert not list(scratch.iterdir())


@pytest.fixture
def upload(page, address, files):
    def send(answers, topics=None):
        page.goto(address)
        page.get_by_label("Drop the students' answers").set_input_files(files / answers)
        if topics:
            page.locator("[name=q]").set_input_files(files / topics)
        press(page, "Read the file")

    page.set_viewport_size({"width": 375, "height": 700})
    return send


def seen(page):
    """Return a screen's words, folded ones too. It must fit a phone and show no command line."""
    words = page.evaluate(
        """() => {
            const body = document.body.cloneNode(true);
            for (const code of body.querySelectorAll("style, script")) code.remove();
            return body.textContent;
        }"""
    )
    assert not COMMAND_LINE.search(words)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    return words


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()
    return seen(page)


def analyse(page, name="Analyse", role="button"):
    before = page.url
    page.get_by_role(role, name=name).click()
    page.wait_for_url(lambda url: url.endswith("/report") and url != before, timeout=PATIENCE)
    return seen(page)


def table(page, name):
    link = page.locator(f".page-bar a[href$='/{name}']").evaluate("link => link.href")
    return pd.read_csv(BytesIO(page.request.get(link).body()), index_col=0)


def drop(page, target, *paths):
    dropped = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of files) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [[path.name, path.read_text()] for path in paths],
    )
    page.dispatch_event(target, "drop", {"dataTransfer": dropped})


def test_a_wrong_file_gets_plain_words_and_only_the_fields_that_help(page, upload, files):
    def fields():
        return page.locator("input:visible").evaluate_all("all => all.map(each => each.name)")

    upload("photo.heic")
    assert ("This is a picture" in seen(page), fields()) == (True, ["answers"])
    with page.expect_navigation():
        page.get_by_label("Choose another file").set_input_files(files / "class-list.csv")
    assert ("If it is a class list" in seen(page), fields()) == (True, ["key", "answers"])
    with page.expect_navigation():
        page.get_by_label("Choose another file").set_input_files(files / "book.xlsx")
    assert "2 topics from the sheet 'Sheet2'" in seen(page)


def test_a_teacher_types_her_key_and_topics_and_corrects_a_role(page, upload):
    upload("choices.csv")
    shown = page.locator("div.fault [name]").evaluate_all("all => all.map(each => each.name)")
    assert shown == ["key", "codes"]
    page.get_by_label("Right answer to Q1", exact=True).focus()
    page.keyboard.type("A\n" * 9 + "B")
    assert "28 students, 10 items" in press(page, "Apply the right answers")
    assert page.locator(".uploaded td", has_text="Ann").inner_text() == "</script><b>Ann"

    page.get_by_label("Right answer to Q10").fill("A")
    page.get_by_label("Topics of Q1", exact=True).fill("<b>sums")
    press(page, "Apply the topics")
    page.get_by_role("button", name="3 more").click()
    assert page.locator(":popover-open").inner_text() == "Q8, Q9, Q10"
    page.get_by_label("Topics of Q2").focus()
    page.keyboard.type("<b>sums\n" * 4 + "shapes; <b>sums\n" + "shapes\n" * 4)
    assert page.locator("#known-topics option").all_text_contents() == ["<b>sums", "shapes"]
    assert "<b>sums (6) and shapes (5)" in press(page, "Apply the topics")

    page.get_by_label("Role of Q2").select_option("not used")
    page.get_by_label("Role of row 3", exact=True).select_option("not used")
    assert "27 students, 9 items" in press(page, "Apply the roles")
    assert "28 students, 9 items" in press(page, "Undo row 3")
    page.get_by_label("Standard to reach").fill("55")
    assert "55%" in analyse(page)
    assert table(page, "q.csv").sum().to_dict() == {"<b>sums": 5, "shapes": 5}
    assert table(page, "items.csv").loc["Q10", "discrimination"] > 0


def test_a_key_that_the_platform_got_wrong_is_corrected_on_the_page(page, upload, files):
    upload("forms.csv")
    analyse(page)
    assert "The answers point to A" in press(page, "Correct the key", "link")
    page.get_by_label("Right answer to Is").fill("a")
    assert "Marked again by your key" in analyse(page)
    truth = pd.read_csv(files / "quiz.csv").filter(like="Q").mean()
    assert list(table(page, "items.csv")["success_rate"]) == pytest.approx(list(truth), abs=1e-3)


def test_analyses_keep_their_addresses_choices_and_names_until_deleted(page, upload, address):
    upload("quiz.csv", "list.csv")
    page.get_by_label("Leave students' names out").check()
    page.get_by_label("Groups to compare").select_option("Class")
    page.get_by_text("Other files, and how").click()
    page.get_by_label("Pass mark").fill("half")
    assert "takes a number" in press(page, "Analyse")
    page.get_by_label("Pass mark").fill("")
    press(page, "Try again")
    assert "Pupil" not in analyse(page)
    first = page.url
    page.get_by_text("Rename the skills").click()
    page.get_by_label("algebra", exact=True).first.fill("</script>Sums")
    press(page, "Save the names")

    press(page, "quiz.csv", "link")
    page.get_by_label("Leave students' names out").uncheck()
    analyse(page)
    assert list(table(page, "mastery.csv").columns) == ["</script>Sums", "geometry"]
    assert "Pupil 3" in table(page, "mastery.csv").index
    assert not table(page, "dif.csv").empty

    page.goto(address)
    press(page, "1. What should I reteach", "link")
    assert page.url == first
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_text("mastery.csv", exact=True).click()
    assert "Student 3" in pd.read_csv(download.value.path(), index_col=0).index
    # The report's own script runs under the page's policy.
    page.get_by_text("Download", exact=True).click()
    page.get_by_placeholder("Find a skill").fill("sums")
    page.keyboard.press("Enter")
    page.locator("#view", has_text="</script>Sums").wait_for()

    page.goto(address)
    press(page, "Delete analysis 1", "link")
    assert "1. What" in press(page, "Keep it", "link")
    press(page, "Delete analysis 1", "link")
    left = press(page, "Delete")
    assert ("1. What" in left, "2. What" in left, "was deleted" in left) == (False, True, True)
    press(page, "Delete this upload", "link")
    assert "quiz.csv" not in press(page, "Delete")


def test_files_dropped_beside_the_fields_go_where_they_fit(page, upload, address, files):
    page.goto(address)
    drop(page, ".drop", files / "quiz.csv")
    drop(page, "h1", files / "list.csv")
    assert "2 topics from list.csv" in press(page, "Read the file")
    with page.expect_navigation():
        drop(page, "h1", files / "off.csv")
    assert "algebra (6)" in seen(page)

    page.goto(address)
    drop(page, ".drop", files / "list.csv", files / "quiz.csv")
    assert "2 topics from list.csv" in press(page, "Read the file")
    assert page.locator("h1").inner_text() == "quiz.csv"


@pytest.mark.parametrize(("rows", "read"), [("question", "8 students"), ("student", "10 students")])
def test_a_sheet_that_may_be_sideways_is_asked_about(page, upload, rows, read):
    upload("turned.csv")
    assert not page.get_by_role("button", name="Analyse").count()
    assert read in press(page, f"Each row is a {rows}")
    assert page.get_by_role("button", name="Analyse").count()


def test_repairs_are_accepted_one_by_one_and_fitted(page, upload):
    upload("year.csv", "off.csv")
    page.get_by_label("Are my topics right?").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Analyse").click()
    page.go_back()  # during the run, which must still be within reach
    analyse(page, "1. Are my topics right?", "link")
    assert table(page, "q.csv").loc["Q6"].tolist() == [0, 1]
    press(page, "Accept or reject the repairs", "link")
    page.get_by_role("group", name="Take 'algebra' away from Q6").get_by_label("Reject").check()
    analyse(page, "see who has mastered what")
    assert table(page, "q.csv").loc["Q6"].tolist() == [1, 1]
    assert "from the repairs that you accepted" in press(page, "year.csv", "link")


def test_a_port_in_use_is_refused(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, error = command("serve", "--port", taken.getsockname()[1])
    assert status == 2
    assert "Cannot listen on port" in error


def test_a_missing_extra_names_its_install_command(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "waitress", None)
    assert "pip install 'skillmine[serve]'" in command("serve")[2]
