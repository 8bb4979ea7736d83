from dataclasses import replace

from skillmine.report.naming import suggested_names, with_suggested_names
from skillmine.report.text import summary_text


def names(result):
    return {skill: suggestion.name for skill, suggestion in suggested_names(result).items()}


def test_skills_are_named_after_the_tags_that_they_match(made_up):
    result = made_up().findings
    tags = result.q.set_axis(["algebra", "geometry", "number"], axis=1).iloc[::-1, ::-1].copy()
    tags.loc["q1"] = [1, 0, 0]
    result = with_suggested_names(replace(result, given_q=tags))
    assert names(result) == {"skill1": "algebra", "skill2": "geometry", "skill3": "number"}
    assert list(result.q) == ["skill1", "skill2", "skill3"]
    assert "only suggestions" in summary_text(result)


def test_a_skill_that_spans_two_tags_takes_both_and_a_shared_tag_is_numbered(made_up):
    result = made_up().findings
    tags = result.q[[]].assign(
        biology=result.q.index.isin(["q1", "q4"]),
        history=result.q.index.isin(["q7", "q10"]),
        maths=result.q["skill1"] == 0,
    )
    assert names(replace(result, given_q=tags)) == {
        "skill1": "biology + history",
        "skill2": "maths 1",
        "skill3": "maths 2",
    }


def test_wording_suggests_the_distinctive_words(made_up):
    texts = [
        "Calculate the area of a triangle",
        "Calculate 1/2 of 3/4",
        "Calculate how many sides the triangles have",
        "Calculate 5/6 of 12",
        "Calculate the third angle in this triangle",
        "Calculate 7/8 of 16",
    ]
    wording = {f"q{number}": text for number, text in enumerate(texts, start=1)}
    assert names(made_up(items=6, skills=2, wording=wording).findings) == {
        "skill1": "Triangles",
        "skill2": "Fractions",
    }


def test_item_names_stand_in_for_wording(made_up):
    result = made_up(items=["verbal_1", "matrix_1", "verbal_2", "matrix_2"], skills=2).findings
    assert names(result) == {"skill1": "Verbal", "skill2": "Matrix"}


def test_nothing_is_suggested_without_grounds(made_up):
    result = made_up().findings
    unrelated = result.q[[]].assign(first_half=[1] * 6 + [0] * 6)
    assert names(result) == names(replace(result, given_q=unrelated)) == {}
    assert names(replace(result, given_q=result.q.add_prefix("tag"), verdict="no-structure")) == {}


def test_tags_that_are_only_numbers_suggest_nothing(made_up):
    result = made_up().findings
    assert names(replace(result, given_q=result.q.iloc[:, ::-1])) == {}
