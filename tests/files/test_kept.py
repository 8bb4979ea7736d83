"""What reading keeps besides marks: options, times, names, groups and weights."""

import numpy as np
import pandas as pd
import pytest

from skillmine import InputError
from skillmine.files.answers import read_responses

WIDE = pd.DataFrame(
    {"user": ["a", "b", "c"], "name": ["Ada", "Bo", "Cy"], "Q1": [1, 0, 1], "Q2": [0, 1, 1]}
).assign(Q3=[1, 0, 0], w=[0.5, 1, 2])
LONG = WIDE.melt(["user", "name", "Q3", "w"], var_name="item", value_name="correct")


@pytest.mark.parametrize("table", [WIDE, LONG])
def test_named_columns_become_groups_and_weights(table):
    responses = read_responses(table, group="q3", weights="w")
    assert list(responses.items) == ["Q1", "Q2"]
    assert responses.groups["q3"].to_dict() == {"a": "1", "b": "0", "c": "0"}
    assert responses.weights.tolist() == [0.5, 1, 2]
    assert "set aside" not in str(responses.reading)
    assert responses.names.to_dict() == {"a": "Ada", "b": "Bo", "c": "Cy"}
    with pytest.raises(InputError, match="no column 'sex'"):
        read_responses(table, group="sex")
    with pytest.raises(InputError, match="b has '-1' under 'w'"):
        read_responses(table.replace({"w": {1: -1}}), weights="w")


def test_options_and_key_are_kept():
    choices = pd.DataFrame({"name": ["a", "b", "c"], "Q1": ["B", "b", "A"], "Q2": ["C", "", "A"]})
    responses = read_responses(choices, key={"Q1": "B", "Q2": "C|D"}, blank="wrong")
    assert responses.options == {"Q1": ("A", "B"), "Q2": ("A", "C", "D")}
    assert responses.key == {"Q1": ("B",), "Q2": ("C", "D")}
    assert responses.option.tolist() == [1, 1, 1, -1, 0, 0]


@pytest.mark.parametrize(
    "times", [["2020-09-13 12:26:41", "2020-09-13 12:26:40"], [1600000001000, 1600000000000]]
)
def test_times_are_seconds_since_1970(times):
    log = pd.DataFrame({"student": "a", "item": ["x", "y"], "correct": [1, 0], "timestamp": times})
    np.testing.assert_array_equal(read_responses(log, attempt="all").time, [16e8, 16e8 + 1])
