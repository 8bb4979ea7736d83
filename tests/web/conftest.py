import numpy as np
import pandas as pd
import pytest

pytest.importorskip("flask", reason="the 'serve' extra is not installed")

ITEMS = [f"Q{number}" for number in range(1, 11)]


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A folder with one quiz on two topics, as a class and a year group might bring it."""
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(3)
    held = rng.random((200, 2)) < 0.5
    right = rng.random((200, 10)) < np.where(held.repeat(5, axis=1), 0.92, 0.1)
    names = ["</script><b>Ann", "=1+1", *(f"Pupil {number}" for number in range(3, 201))]
    marks = pd.DataFrame(right.astype(int), pd.Index(names, name="Name"), ITEMS)
    marks.to_csv(folder / "year.csv")
    marks[:28].assign(Class=["7A", "7B"] * 14).to_csv(folder / "quiz.csv")
    marks[:8].rename_axis(None).set_axis(list("abcdefghij"), axis=1).T.to_csv(folder / "turned.csv")
    chosen = marks[:28].map({0: "B", 1: "A"}.get)
    chosen.to_csv(folder / "choices.csv")

    # Google Forms has marked the last question against the wrong key.
    export = {"Timestamp": "2026/03/02 10:10:00 AM GMT+1", "Total score": ""}
    for item, wording in zip(ITEMS, [*ITEMS[:9], 'Is \\\\ "odd"?'], strict=True):
        key = "A" if wording == item else "B"
        export[wording] = chosen[item]
        export[f"{wording} [Score]"] = (chosen[item] == key).map("{:d}.00 / 1".format)
        export[f"{wording} [Feedback]"] = ""
    pd.DataFrame(export).to_csv(folder / "forms.csv", index=False)

    topics = pd.DataFrame({"Question": ITEMS, "Topic": ["algebra"] * 5 + ["geometry"] * 5})
    topics.to_csv(folder / "list.csv", index=False)
    topics.assign(Topic=["algebra"] * 6 + ["geometry"] * 4).to_csv(folder / "off.csv", index=False)
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        chosen.to_excel(book, sheet_name="Sheet1")
        topics[:9].to_excel(book, sheet_name="Sheet2", index=False)
        pd.DataFrame({"Question": ITEMS, "Key": "A"}).to_excel(book, sheet_name="S3", index=False)

    log = marks[:28].stack().rename_axis(["student", "item"]).rename("correct")
    pd.concat([log, log]).to_csv(folder / "log.csv")
    pd.DataFrame({"Name": names, "Home": names[::-1], "Carer": names}).to_csv(
        folder / "class-list.csv", index=False
    )
    (folder / "photo.heic").write_bytes(b"\0\0\0\x18ftypheic" + rng.bytes(500))
    return folder
