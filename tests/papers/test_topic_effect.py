import numpy as np
import pytest

from skillmine.papers.topic_effect import topic_effect
from skillmine.simulation.classes import draw_class
from skillmine.simulation.design import Design


@pytest.mark.parametrize(("topic_sd", "unanswered"), [(0.0, 0), (0.7, 0.3)])
def test_recovers_the_standard_deviations(topic_sd, unanswered):
    rng = np.random.default_rng(0)
    settings = {"topic_sd": topic_sd, "ability_sd": 0.5, "unanswered": unanswered}
    drawn = draw_class(Design.of("topics", students=300, difficulty_mean=0.4, **settings), rng)
    table = topic_effect(drawn.responses, drawn.q, rng).table
    difficulty = drawn.items["difficulty"]
    truth = {
        "topic_sd": topic_sd,
        "ability_sd": 0.5,
        "difficulty_sd": difficulty.std(),
        "difficulty_mean": difficulty.mean(),
    }
    for name, value in truth.items():
        assert table["estimate"][name] == pytest.approx(value, abs=0.13)
        assert table["low"][name] - 0.03 <= value <= table["high"][name]
    assert table["high"]["topic_sd"] - table["low"]["topic_sd"] < 0.25
