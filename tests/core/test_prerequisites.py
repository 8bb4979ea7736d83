import numpy as np
import pandas as pd
import pytest

from skillmine.core import prerequisites
from skillmine.core.errors import InputError

SKILLS = pd.Index([*"abcd"])


def test_the_table_lists_likely_direct_links_and_drops_the_weakest_of_a_cycle():
    probability = np.zeros((4, 4))
    probability[[0, 1, 0, 2, 2], [1, 2, 2, 0, 3]] = 0.9, 0.8, 0.99, 0.6, 0.5
    table = prerequisites.prerequisite_table(probability, SKILLS)
    assert table.to_numpy().tolist() == [["a", "b", 0.9], ["b", "c", 0.8]]
    assert prerequisites.prerequisite_table(0 * probability, SKILLS).shape == (0, 3)


def test_a_cycle_is_refused_by_its_own_skills():
    order = prerequisites.order_of([(0, 1), (1, 2), (2, 1), (2, 3)], 4)
    with pytest.raises(InputError) as refusal:
        prerequisites.require_no_cycle(order, SKILLS)
    assert refusal.value.note.facts["skills"] == ("b", "c")


def test_readiness_in_a_chain_is_the_chance_of_standing_just_below_the_skill():
    rungs = np.random.default_rng(0).dirichlet(np.ones(4), 5)  # 0 to 3 skills held
    mastery = rungs @ np.tri(4, 3, -1)
    ready = prerequisites.ready_to_learn(mastery, [(0, 1), (1, 2)])
    np.testing.assert_allclose(ready, rungs[:, :3])
