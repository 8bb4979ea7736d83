"""Mastery under one model, and predictions under a weighted mix of it and others.

The first member gives mastery. Where the items fall into parts that share no student, it scores
each part apart, and each of the ensemble's skills is one of its skills within one part.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self, cast

import numpy as np
from numpy.random import Generator

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.errors import InputError
from skillmine.core.responses import Responses
from skillmine.core.saved_model import SavedModel, Scores, damaged
from skillmine.core.scales import MasteryScale
from skillmine.models.beliefs import Belief, Cohort, TestScorer, alike
from skillmine.models.registry import load_scorer

_MOST_MEMBERS, _MOST_SKILLS = 20, 100


@dataclass(frozen=True, eq=False)
class EnsembleScorer:
    members: list[TestScorer]
    weights: Floats  # (members,)
    item_part: Ints  # (items,)
    skill_part: Ints  # (skills,)
    skill_source: Ints  # (skills,) the first member's number for it

    uses_every_attempt = False

    @property
    def mastery_scale(self) -> MasteryScale:
        return self.members[0].mastery_scale

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        students, parts = len(responses.students), np.unique(self.item_part)
        by_skill: dict[str, Floats] = {}
        predicted = np.zeros((students, len(self.item_part) * predict), dtype=np.float32)
        for part in parts:
            own = responses.of_answers(self.item_part[responses.item] == part)
            members = self.members if predict else self.members[:1]
            scores = [member.score(own, predict=predict) for member in members]
            skills, items = self.skill_part == part, self.item_part == part
            for name in ("mastery", "levels", "level_errors"):
                if (values := getattr(scores[0], name)) is not None:
                    table = by_skill.setdefault(name, np.empty((students, len(skills))))
                    table[:, skills] = values[:, self.skill_source[skills]]
            for weight, each in zip(self.weights, scores, strict=False):
                if each.predicted is not None:
                    predicted[:, items] += weight * each.predicted[:, items]
        return Scores(predicted=predicted if predict else None, **by_skill)

    def believe(self, answers: Responses) -> Belief:
        @cache
        def within(part: int) -> Responses:
            own = self.item_part[answers.item] == part
            return answers if own.all() else answers.of_answers(own)

        @cache
        def of(member: int, part: int) -> Belief:
            return self.members[member].believe(within(part))

        def by_part(figure: Callable[[int, Ints], Any], items: Ints) -> Floats:
            figures, parts = np.empty(len(items)), self.item_part[items]
            for part in set(parts.tolist()):
                figures[parts == part] = figure(part, items[parts == part])
            return figures

        def predict(part: int, items: Ints) -> Floats:
            return self.weights @ [of(at, part).predict(items) for at in range(len(self.members))]

        sources = zip(self.skill_part.tolist(), self.skill_source, strict=True)
        return Belief(
            np.array([of(0, part).mastery[source] for part, source in sources]),
            partial(by_part, predict),
            partial(by_part, lambda part, items: of(0, part).information(items)),
        )

    def simulate(self, students: int, rng: Generator) -> Cohort:
        mastery, shares = self.members[0].simulate(students, rng)
        return Cohort(mastery[:, self.skill_source], shares)

    @property
    def q(self) -> Bools:
        return self.members[0].q[:, self.skill_source] & (
            self.item_part[:, None] == self.skill_part
        )

    def with_item(self, needs: Bools) -> Self:
        """The other members have skills of their own, and take those most needed by like items."""
        part, *others = set(self.skill_part[needs].tolist())
        if others:
            raise InputError(
                "No student answered items on all of these skills, so none can be added."
            )
        like = alike(self.q, needs)
        first, *partners = self.members
        members = [first.with_item(np.isin(range(first.q.shape[1]), self.skill_source[needs]))]
        for partner in partners:
            usage = partner.q[like].sum(axis=0)
            members.append(partner.with_item(usage >= usage.max(initial=0) / 2))
        return replace(self, members=members, item_part=np.append(self.item_part, part))


def load(saved: SavedModel) -> EnsembleScorer:
    members, items, skills = saved.parameters.get("members"), len(saved.items), len(saved.skills)
    if not isinstance(members, list) or not 0 < len(members) <= _MOST_MEMBERS:
        raise damaged("'members' must be a short list of models")
    weights = saved.floats("weights", (len(members),), 0, 1)
    item_part = saved.ints("item_part", (items,), 0, items)
    skill_part = saved.ints("skill_part", (skills,), 0, items)
    if not weights.any() or not np.isin(skill_part, item_part).all():
        raise damaged("'weights' or 'skill_part' does not match the model")
    inner = [_member(saved, member) for member in members]
    source = saved.ints("skill_source", (skills,), 0, len(inner[0].skills) - 1)
    scorers = [cast(TestScorer, load_scorer(member)) for member in inner]
    return EnsembleScorer(scorers, weights / weights.sum(), item_part, skill_part, source)


def _member(saved: SavedModel, member: Any) -> SavedModel:
    match member:
        case {"scorer": str(scorer), "skills": int(skills), "parameters": dict(parameters)} if (
            scorer != saved.scorer and 0 <= skills <= _MOST_SKILLS
        ):
            names = tuple(map(str, range(skills)))
            return replace(saved, scorer=scorer, skills=names, parameters=parameters)
    raise damaged("one of 'members' is not a model")
