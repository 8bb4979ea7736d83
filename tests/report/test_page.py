import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from skillmine.core.findings import Role, Section
from skillmine.core.notes import Note, phrase
from skillmine.core.scales import MasteryScale
from skillmine.report import curves, grids, sample
from skillmine.report.sample import Sample
from skillmine.result import Result


@pytest.fixture
def body(saved):
    return lambda result: (saved(result) / "report.html").read_text("utf-8").split("<body>")[1]


def section(page, name):
    return re.search(rf'<section id="{name}".*?</section>', page, re.DOTALL)[0]


def test_the_verdict_comes_first_and_the_technical_detail_last(made_up, body):
    order = re.findall(r'<section id="([a-z]+)"', body(made_up()))
    assert order == [
        "verdict",
        "skills",
        "reteach",
        "help",
        "faulty",
        "students",
        "questions",
        "technical",
    ]


def test_the_advice_names_the_skill_that_most_students_lack(made_up, body):
    result = made_up(students=200)
    lacking = (result.mastery["skill3"] < 0.5).mean()
    assert f"Reteach skill3 first: {lacking:.0%} of" in section(body(result), "verdict")


def test_a_commands_advice_comes_first_and_is_not_repeated(made_up, body):
    def steps(*advice, **fields):
        verdict = section(body(made_up(advice=advice, **fields)), "verdict")
        return [step.split()[0] for step in re.findall("<li>(.*?)</li>", verdict)]

    assert steps(phrase("Read it.")) == ["Read", "Reteach"]
    assert steps(Note("reteach", "Revise it.")) == ["Revise"]
    assert steps(verdict="one-ability") == ["Use"]
    assert steps(phrase("Read it."), verdict="one-ability") == ["Read"]


def test_those_who_need_help_are_those_who_lack_the_skill(made_up, body):
    result = made_up()
    card = section(body(result), "help").split("<h3>skill1")[1].split("</article>")[0]
    assert set(re.findall(r"Pupil-\d+", card)) == set(result.mastery.query("skill1 < 0.5").index)


def test_a_weak_verdict_leads_with_its_doubts_and_orders_no_reteaching(made_up, body):
    verdict = section(body(made_up(verdict="weak", warnings=(phrase("Few students."),))), "verdict")
    assert (
        verdict.index("Weak evidence")
        < verdict.index("Few students.")
        < verdict.index("What to do")
    )
    assert "Reteach" not in verdict


def test_no_structure_ranks_nobody(made_up, body):
    page = body(made_up(verdict="no-structure"))
    assert "Pupil-" not in page
    assert "What to reteach" not in page


def test_levels_relative_to_the_class_are_not_called_mastery(made_up, body):
    page = body(made_up(mastery_scale=MasteryScale.ABOVE_AVERAGE))
    assert "probably below average" in page
    assert "mastered" not in section(page, "help") + section(page, "verdict")


def test_in_a_log_nobody_is_judged_on_a_skill_not_practised(made_up, body):
    result = made_up(command="learn", mastery_scale=MasteryScale.NEXT_ANSWER)
    low = result.mastery.query("skill1 < 0.5").index
    practice = pd.DataFrame(4, result.mastery.index, result.mastery.columns)
    practice.loc[low[0], "skill1"] = 0
    page = body(Result(replace(result.findings, tables={"practice": practice})))
    card = section(page, "help").split("<h3>skill1")[1].split("</article>")[0]
    assert set(re.findall(r"Pupil-\d+", card)) == set(low[1:])
    assert "of 29 students" in card
    assert "mastered" not in section(page, "reteach")


def test_a_flagged_question_is_listed(made_up, body):
    result = made_up()
    result.items.loc["q5", "flag"] = "looks mis-keyed"
    assert "q5</strong>: looks mis-keyed" in section(body(result), "faulty")


def test_a_student_with_no_answers_is_not_said_to_need_help(made_up, body):
    result = made_up()
    absent = result.mastery.query("skill1 < 0.5").index[0]
    old = result.findings.responses
    kept = old.student != old.students.get_loc(absent)
    responses = replace(old, student=old.student[kept], item=old.item[kept], share=old.share[kept])
    page = body(Result(replace(result.findings, responses=responses)))
    assert f">{absent}<" not in section(page, "help")
    assert f">{absent}<" in section(page, "students")


@pytest.mark.parametrize("sizes", [(1, 2, 1), (2, 3, 3), (40, 130, 60)])
def test_odd_sizes_have_a_report(made_up, body, sizes):
    assert "Pupil-1<" in section(body(made_up(*sizes)), "students")


def test_a_platform_is_summarised(made_up, saved):
    result = made_up(students=20_000, items=1_000, skills=8)
    report = saved(result) / "report.html"
    assert report.stat().st_size < 3_000_000
    page = report.read_text("utf-8")
    assert "even sample" in section(page, "students")
    # The class's figures still count everyone.
    assert f"{(result.mastery['skill8'] < 0.5).mean():.0%} probably not mastered" in page


def test_the_sample_counted_in_parts_has_the_totals_of_the_whole(made_up, monkeypatch):
    result = made_up(students=50, items=30)
    monkeypatch.setattr(sample, "_ANSWERS_AT_ONCE", 77)
    taken = Sample.of(result.findings)
    np.testing.assert_allclose(
        taken.items["success_rate"], result.findings.responses.success_rate()
    )
    np.testing.assert_array_equal(taken.answered, result.findings.responses.answers_per_student())
    np.testing.assert_array_equal(taken.responses.matrix(), result.findings.responses.matrix())


def test_q_is_ordered_into_a_staircase(made_up):
    grid = grids.q_grid(made_up())
    assert grid.values.argmax(axis=0).tolist() == [0] * 4 + [1] * 4 + [2] * 4
    assert [band.label for band in grid.columns[:4]] == ["q1", "q4", "q7", "q10"]


def test_the_heat_map_is_ordered_into_blocks(made_up):
    result = made_up(students=200)
    values = grids.answers_grid(result.findings, Sample.of(result.findings)).values
    # Eight patterns of three skills, each a step from the last: a skill changes at most 4 times.
    assert (np.diff(values, axis=1) != 0).sum(axis=1).max() <= 4
    assert values.sum() == result.findings.responses.share.sum()


def test_proposals_are_marked_on_the_given_q(made_up):
    result = made_up()
    given = result.q.copy()
    given.loc["q1", "skill2"], given.loc["q3", "skill3"] = 1, 0
    unapplied = pd.DataFrame({"item": ["q4"], "skill": ["skill3"]})
    grid = grids.changes_grid(
        replace(result.findings, command="check", given_q=given, changes=unapplied)
    )
    marks = {(grid.columns[c].label, grid.rows[r].label, sign) for r, c, sign in grid.marks}
    assert marks == {
        ("q1", "skill2", "\N{MINUS SIGN}"),
        ("q3", "skill3", "+"),
        ("q4", "skill3", "+"),
    }
    np.testing.assert_array_equal(grid.values, given.T)


def test_the_notebook_display_is_compact_and_escaped(hostile, made_up):
    assert "<script" not in hostile._repr_html_()
    shown = made_up(students=500, items=300, skills=20)._repr_html_()
    assert "The headline." in shown
    assert "skill1" in shown
    assert len(shown) < 6_000


def test_a_skill_with_no_sure_question_is_in_doubt_wherever_it_guides_teaching(made_up, body):
    result = made_up(verdict="weak")
    result.q_probability["skill2"] *= 0.6
    page = body(result)
    assert section(page, "skills").count("may not be real") == 1
    for name in ("reteach", "help", "students"):
        assert set(re.findall(r"(skill\d), in doubt", section(page, name))) == {"skill2"}


def test_questions_that_were_not_examined_are_not_declared_sound(made_up, body):
    result = made_up()
    assert "No question was flagged" in body(result)
    assert "flagged" not in body(
        Result(replace(result.findings, items=result.items.drop(columns="flag")))
    )


def test_proposals_come_before_the_skills_and_statistics_after(made_up, body):
    passages = (
        Section("Statistics", (phrase("AIC 12"),), role=Role.DETAIL),
        Section("Proposals", (phrase("Add it."),)),
    )
    page = body(made_up(changes=pd.DataFrame(), sections=passages))
    assert page.index("<p>Add it.") < page.index('id="skills"')
    assert "AIC 12" in section(page, "technical")


def test_a_far_baseline_does_not_flatten_the_evidence(made_up):
    result = made_up()
    result.comparison.loc[3] = ["no structure", 0, 0.69, 0.01, False]
    chart = curves.evidence(result)
    assert [line.name for line in chart.lines] == ["binary"]
    assert "0.690" in chart.caption
    result.comparison.loc[3, "log_loss"] = 0.39
    assert len(curves.evidence(result).lines) == 2
