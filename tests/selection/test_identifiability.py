from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

from skillmine.selection.identifiability import identifiability


def table(rows):
    rows = np.asarray(rows, dtype=int)
    return pd.DataFrame(rows, columns=[f"s{k}" for k in range(rows.shape[1])])


def random_qs(count):
    rng = np.random.default_rng(4)
    for _ in range(count):
        skills = rng.integers(1, 5)
        yield rng.random((rng.integers(skills + 1, 10), skills)) < rng.uniform(0.3, 0.7)


def conjunctive_by_enumeration(q):
    skills = q.shape[1]
    for block in permutations(range(len(q)), skills):
        if q[block[0], 0] and (q[list(block)] == np.eye(skills)).all():
            rest = np.delete(q, block, axis=0)
            if len({tuple(column) for column in rest.T}) == skills and q.sum(0).min() >= 3:
                return "yes"
    return "no"


def general_by_enumeration(q):
    skills, rows = q.shape[1], q.tolist()
    sets = {
        frozenset(items)
        for items in permutations(range(len(q)), skills)
        if all(rows[item][skill] for skill, item in enumerate(items))
    }
    for first, second in combinations(sets, 2):
        if not first & second and np.delete(q, list(first | second), axis=0).any(0).all():
            return "yes"
    return "no" if not sets or q.sum(0).min() < 3 or skills <= 2 else "undetermined"


@pytest.mark.parametrize(
    ("conjunctive", "brute_force", "answers"),
    [(True, conjunctive_by_enumeration, 2), (False, general_by_enumeration, 3)],
)
def test_agrees_with_enumeration_and_its_cure_works(conjunctive, brute_force, answers):
    seen = set()
    for q in random_qs(200):
        found = identifiability(table(q), conjunctive=conjunctive)
        assert found.answer == brute_force(q), q
        assert bool(found.to_add) == (found.answer != "yes")
        added = np.eye(q.shape[1])[[int(skill[1:]) for skill in found.to_add]]
        assert identifiability(table([*q, *added]), conjunctive=conjunctive).answer == "yes"
        seen.add(found.answer)
    assert len(seen) == answers


def test_one_spare_item_may_cover_several_skills():
    q = table([*np.eye(3), *np.eye(3), [1, 1, 1]])
    assert identifiability(q, conjunctive=False).answer == "yes"


def test_names_the_skill_and_the_question_to_add():
    q = table([[1, 0], [1, 0], [1, 1], [1, 1], [1, 1]])
    found = identifiability(q, conjunctive=True)
    assert found == ("no", (("no-own-item", ("s1",)),), ("s1",))
    assert str(found.notes()[-1]).endswith("add 1 single-skill question on s1.")


def test_a_hundred_skills_need_no_enumeration():
    q = np.random.default_rng(0).random((2000, 100)) < 0.02
    assert identifiability(table(q), conjunctive=False).answer == "yes"
    q[2:, 7] = False
    assert set(identifiability(table(q), conjunctive=False).to_add) == {"s7"}


def test_under_a_prerequisite_an_item_on_both_skills_serves_the_later_one():
    q = table([[1, 0]] * 3 + [[1, 1]] * 3)
    assert identifiability(q, conjunctive=True).answer == "no"
    assert identifiability(q, conjunctive=True, prerequisites=[(0, 1)]).answer == "yes"
    assert identifiability(q, conjunctive=True, prerequisites=[(1, 0)]).answer == "no"
    assert identifiability(q[1:], conjunctive=True, prerequisites=[(0, 1)])[::2] == (
        "undetermined",
        ("s0",),
    )


def test_the_cure_works_under_a_chain():
    for q in random_qs(60):
        chain = [(k, k + 1) for k in range(q.shape[1] - 1)]
        found = identifiability(table(q), conjunctive=True, prerequisites=chain)
        cured = table([*q, *np.eye(q.shape[1])[[int(skill[1:]) for skill in found.to_add]]])
        assert identifiability(cured, conjunctive=True, prerequisites=chain).answer == "yes"
