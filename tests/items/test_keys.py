import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from skillmine.core.responses import Responses
from skillmine.files.answers import read_responses
from skillmine.items.table import Flag, flag_notes, item_table


def sound_answers(seed, students, items=25, slope=1.3):
    rng = np.random.default_rng(seed)
    slopes = slope * rng.uniform(0.5, 1.5, items)
    chance = expit(rng.normal(size=(students, 1)) * slopes + np.linspace(-3, 3, items))
    return (rng.random(chance.shape) < chance).astype(float)


def flagged(answers, *flags):
    table = item_table(Responses.from_matrix(answers))
    return np.flatnonzero(table["flag"].isin(flags or [Flag.MISKEYED])).tolist()


def chosen_options(seed, students):
    """A is right, and those who miss it divide among B, C and D."""
    rng = np.random.default_rng([seed, 1])
    right = (sound_answers(seed, students)[:, 6:] == 1) | (rng.random((students, 19)) < 0.2)
    choices = np.where(right, "A", rng.choice(list("BCD"), right.shape))
    return pd.DataFrame(choices).add_prefix("q")


@pytest.mark.parametrize(("students", "blank"), [(120, 0), (600, 0.5)])
def test_finds_a_reversed_key(students, blank):
    found = 0
    for seed in range(20):
        answers = sound_answers(seed, students)
        answers[:, 12] = 1 - answers[:, 12]
        answers[np.random.default_rng(seed + 99).random(answers.shape) < blank] = np.nan
        found += flagged(answers) == [12]
    assert found >= 17


@pytest.mark.parametrize("students", [15, 30, 1000])
@pytest.mark.parametrize("slope", [0, 1.3])
def test_seldom_flags_coin_flips_or_sound_items(students, slope):
    tests = (sound_answers(seed, students, slope=slope) for seed in range(20))
    assert np.mean([len(flagged(test, Flag.MISKEYED, Flag.FLAT)) for test in tests]) <= 0.2


def test_constant_and_unseen_items_are_not_flagged():
    answers = sound_answers(0, 200)
    answers[:, :3] = [0, 1, np.nan]
    assert flagged(answers) == []


def test_names_the_right_key_in_one_class():
    named = others = 0
    for seed in range(10):
        choices = chosen_options(seed, 28)
        key = dict.fromkeys(choices, "A") | {"q9": "C"}
        likely = item_table(read_responses(choices, key=key))["likely_key"]
        named += likely["q9"] == "A"
        others += (likely.drop("q9") != "").sum()
    assert named >= 8 and others <= 2


def test_a_key_that_nobody_chose_is_doubted_but_not_by_a_handful():
    choices = chosen_options(0, 28).assign(q3="B")
    key = dict.fromkeys(choices, "A")
    table = item_table(read_responses(choices, key=key))
    assert table.loc["q3", ["flag", "likely_key"]].tolist() == [Flag.MISKEYED, "B"]
    assert [note.kind for note in flag_notes(table)] == ["likely-key"]
    assert not any(item_table(read_responses(choices[:6], key=key))["likely_key"])


def test_finds_the_known_case_in_sat12(shared):
    folder = shared / "data/sat12"
    marks = pd.read_csv(folder / "responses.csv").to_numpy(float)
    assert 31 in flagged(marks, Flag.MISKEYED, Flag.FLAT)
    table = item_table(read_responses(folder / "choices.csv", key=folder / "key.csv", missing=8))
    assert table["likely_key"][table["likely_key"] != ""].to_dict() == {"Item.32": "3"}


def test_an_item_unrelated_to_the_rest_is_flagged_only_when_students_are_enough():
    answers = sound_answers(0, 1000)
    answers[:, 12] = np.random.default_rng(1).random(1000) < 0.6
    assert flagged(answers, Flag.FLAT) == [12]
    assert flagged(answers[:28], Flag.FLAT) == []


def test_two_reversed_keys_do_not_excuse_each_other():
    answers = sound_answers(0, 600)
    answers[:, [18, 19]] = 1 - answers[:, [18, 19]]
    assert flagged(answers) == [18, 19]


def test_spares_the_hard_pair_in_sat(shared):
    """Items 12 and 14 barely follow the total, but correlate 0.42 with each other."""
    assert flagged(pd.read_csv(shared / "data/sat/responses.csv").to_numpy(float)) == []
