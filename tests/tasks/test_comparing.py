from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from skillmine import discover, simulate
from skillmine.tasks.discover.comparing import chance_accuracy, contingency

TOPICS = np.eye(4).repeat(10, axis=0)


@pytest.mark.parametrize("sizes", [(10, 10, 10, 10), (20, 10, 6, 4)])
def test_chance_matches_a_search_of_every_order_and_is_near_the_papers(sizes):
    rng, found = np.random.default_rng(0), np.eye(4).repeat(sizes, axis=0)
    tables = np.array([TOPICS.T @ rng.permutation(found) for _ in range(2000)])
    diagonals = [tables[:, range(4), order].sum(axis=1) for order in permutations(range(4))]
    by_chance = chance_accuracy(TOPICS, found, rng).mean()
    assert by_chance == pytest.approx(np.max(diagonals, axis=0).mean() / 40, abs=0.006)
    assert by_chance == pytest.approx(0.36, abs=0.035)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ([2, 2, 0, 0, 1, 0], [[2, 0, 0], [0, 2, 0], [0, 1, 1]]),
        ([1, 0, 1, 1, 0, 0], [[2, 0], [0, 2], [1, 1]]),
        ([3, 3, 0, 0, 1, 1], [[2, 0, 0, 0], [0, 2, 0, 0], [0, 0, 2, 0]]),
    ],
)
def test_the_table_is_ordered_for_the_largest_diagonal(found, expected):
    known = pd.DataFrame(np.eye(3).repeat(2, axis=0))
    assert (
        contingency(known, pd.DataFrame(np.eye(max(found) + 1)[found])).to_numpy().tolist()
        == expected
    )


def test_compare_matches_by_name_and_leaves_out_untagged_items():
    truth = simulate("topic-only", items=20, skills=2).tables
    tags = truth["true-q"].iloc[:0:-1].copy()
    tags.iloc[0] = 1 - tags.iloc[0]
    found = discover(truth["responses"], model="pca", skills=2, compare=tags)
    assert found.statistics["accuracy"] == pytest.approx(18 / 19)
    assert np.trace(found.tables["contingency"]) == 18
    assert found.statistics["accuracy_p_value"] < 0.01
    assert found.statistics["topic_effect"]["topic_sd"]["low"] > 0.5
    assert "The topic effect" in repr(found)


def test_a_q_with_several_skills_an_item_has_no_topic_effect():
    truth = simulate("dina").tables
    found = discover(truth["responses"], model="pca", skills=4, compare=truth["true-q"])
    assert found.statistics["accuracy"] <= 0.5 and "topic-effect" not in found.tables
