import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from skillmine.core.responses import Responses
from skillmine.items.keys import looks_miskeyed


def sound_answers(seed, students, items=25, slope=1.3):
    rng = np.random.default_rng(seed)
    slopes = slope * rng.uniform(0.5, 1.5, items)
    chance = expit(rng.normal(size=(students, 1)) * slopes + np.linspace(-3, 3, items))
    return (rng.random(chance.shape) < chance).astype(float)


def flagged(answers):
    return np.flatnonzero(looks_miskeyed(Responses.from_matrix(answers))).tolist()


@pytest.mark.parametrize(("students", "blank"), [(120, 0), (600, 0.5)])
def test_finds_a_reversed_key(students, blank):
    found = 0
    for seed in range(20):
        answers = sound_answers(seed, students)
        answers[:, 12] = 1 - answers[:, 12]
        answers[np.random.default_rng(seed + 99).random(answers.shape) < blank] = np.nan
        found += flagged(answers) == [12]
    assert found >= 17


@pytest.mark.parametrize("students", [15, 30, 200, 1000])
@pytest.mark.parametrize("slope", [0, 1.3])
def test_seldom_flags_coin_flips_or_sound_items(students, slope):
    alarms = [bool(flagged(sound_answers(seed, students, slope=slope))) for seed in range(200)]
    assert np.mean(alarms) <= 0.04


def test_constant_and_unseen_items_are_not_flagged():
    answers = sound_answers(0, 200)
    answers[:, :3] = [0, 1, np.nan]
    assert flagged(answers) == []


def test_finds_the_known_case_in_sat12(shared):
    assert flagged(pd.read_csv(shared / "data/sat12/responses.csv").to_numpy(float)) == [31]


def test_a_flat_item_is_spared_when_another_shares_its_knowledge():
    alone = paired = 0
    for seed in range(20):
        answers, rng = sound_answers(seed, 1000), np.random.default_rng(seed + 99)
        knows = rng.random(1000) < 0.15  # unrelated to the ability behind the other items
        answers[:, 0] = rng.random(1000) < 0.05 + 0.8 * knows
        alone += flagged(answers) == [0]
        answers[:, 1] = rng.random(1000) < 0.05 + 0.8 * knows
        paired += bool(flagged(answers))
    assert alone >= 17
    assert paired <= 1


def test_two_reversed_keys_do_not_excuse_each_other():
    answers = sound_answers(0, 600)
    answers[:, [18, 19]] = 1 - answers[:, [18, 19]]
    assert flagged(answers) == [18, 19]


def test_spares_the_hard_pair_in_sat(shared):
    """Items 12 and 14 barely follow the total, but correlate 0.42 with each other."""
    assert flagged(pd.read_csv(shared / "data/sat/responses.csv").to_numpy(float)) == []
