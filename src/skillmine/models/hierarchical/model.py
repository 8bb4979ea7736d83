"""The fitted model, and what it expects of a student on each item and topic."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.responses import Responses
from skillmine.core.saved_model import Scores
from skillmine.core.scales import MasteryScale
from skillmine.models.beliefs import Belief, Cohort, alike, normal_information
from skillmine.models.hierarchical.design import Design
from skillmine.models.hierarchical.posterior import Answers, Posterior, Sums, posterior_of

_LEVELS = np.linspace(-10, 10, 201)
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(11)


@dataclass(frozen=True, eq=False)
class Curves:
    """The expected share of marks on each topic's items, against the mean of their levels."""

    shares: Floats  # topic x level, rising

    def at(self, level: Floats) -> Floats:
        """Read the curves at (..., topic) levels."""
        topics, points = self.shares.shape
        place = ((level - _LEVELS[0]) / (_LEVELS[1] - _LEVELS[0])).clip(0, points - 1.001)
        below = place.astype(np.intp)
        cell, shares = below + points * np.arange(topics), self.shares.ravel()
        return shares[cell] + (place - below) * (shares[cell + 1] - shares[cell])

    def expected(self, mean: Floats, sd: Floats) -> Floats:
        """Average over normal student x topic levels."""
        shares = self.at(mean + np.multiply.outer(_NODES, sd))
        return np.tensordot(_WEIGHTS / _WEIGHTS.sum(), shares, 1)

    def level_for(self, share: float) -> Floats:
        return np.array([np.interp(share, curve, _LEVELS) for curve in self.shares])


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """Over several quizzes, the `item` of the responses counts on: quiz * items + item."""

    design: Design
    marks: Floats  # (items,) full marks
    spreads: Floats  # (effects,) prior sd among students
    easiness: Floats  # quiz x item; it takes in the class's growth
    slope: Floats  # (items,)
    trials: Floats  # (items,) the number of right-or-wrong answers that one answer is worth

    mastery_scale: ClassVar = MasteryScale.EXPECTED_SHARE
    uses_every_attempt: ClassVar = False

    def answers(self, responses: Responses) -> Answers:
        quiz, item = np.divmod(responses.item, len(self.slope))
        return Answers(
            students=len(responses.students),
            student=responses.student.astype(np.intp),
            level=self.design.level(item, quiz),
            share=responses.share.astype(float),
            easiness=self.easiness[quiz, item],
            slope=self.slope[item],
            trials=self.trials[item],
        )

    def posterior(self, responses: Responses) -> Posterior:
        return posterior_of(self.answers(responses), self.design.levels, self.spreads)

    def topics_at(self, quiz: Ints, q: Bools) -> tuple[Sums, Curves]:
        """Return the levels and curves of the topics of `q`, each at its own quiz."""
        marks = q.T * self.marks
        shares = np.zeros((len(marks), len(_LEVELS)))
        for topic, own in enumerate(q.T):
            easiness, slope = self.easiness[quiz[topic], own, None], self.slope[own, None]
            shares[topic] = marks[topic, own] @ ndtr(easiness + slope * _LEVELS)
        levels = Sums.of(self.design.weights(self.design.mean_blends(marks), quiz))
        return levels, Curves(shares / marks.sum(axis=1, keepdims=True))

    @cached_property
    def topics(self) -> tuple[Sums, Curves]:
        """Each topic as it stood when it was last asked."""
        return self.topics_at(self.design.last_asked, self.design.q)

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        mastery, predicted, (levels, curves) = [], [], self.topics
        for batch in responses.in_batches(self.design.levels.students_at_once):
            posterior = self.posterior(batch)
            mean, variance = posterior.of(levels)
            mastery.append(curves.expected(mean, np.sqrt(variance)))
            if predict:
                mean, variance = (x[:, self.design.blend] for x in posterior.of(self.design.levels))
                doubt = np.sqrt(1 + self.slope**2 * variance)
                predicted.append(ndtr((self.easiness[0] + self.slope * mean) / doubt))
        return Scores(np.concatenate(mastery), np.concatenate(predicted) if predict else None)

    def believe(self, answers: Responses) -> Belief:
        from skillmine.models.hierarchical import one_student  # `review` itself needs no numba

        own, (topics, curves) = self.answers(answers), self.topics
        weights = self.design.levels.weights[own.level] * own.slope[:, None]
        posterior = Posterior(*(x[None] for x in one_student.posterior(own, weights, self.spreads)))

        def margins(items: Ints) -> tuple[Floats, Floats, Floats]:
            weights = self.design.levels.weights[self.design.blend[items]] * self.slope[items, None]
            along = weights @ posterior.covariance[0]
            mean = self.easiness[0, items] + weights @ posterior.mean[0]
            return mean, (along * weights).sum(axis=1), along @ topics.weights.T

        def predict(items: Ints) -> Floats:
            mean, variance, _ = margins(items)
            return np.asarray(ndtr(mean / np.sqrt(1 + variance)))

        mean, variance = posterior.of(topics)
        return Belief(
            curves.expected(mean, np.sqrt(variance))[0],
            predict,
            lambda items: self.trials[items] * normal_information(*margins(items)),
        )

    def simulate(self, students: int, rng: Generator) -> Cohort:
        effects = rng.normal(0, self.spreads, (students, len(self.spreads)))
        levels = (effects @ self.design.levels.weights.T)[:, self.design.blend]
        (topics, curves), trials = self.topics, self.trials.round().astype(int)
        marks = rng.binomial(trials, ndtr(self.easiness[0] + self.slope * levels))
        return Cohort(curves.at(effects @ topics.weights.T), marks / trials)

    @property
    def q(self) -> Bools:
        return self.design.q

    def with_item(self, needs: Bools) -> Self:
        """The item carries no marks, so that a topic's figure keeps its meaning."""
        like = alike(self.q, needs)
        design = Design.of(np.vstack([self.q, needs]))
        # A topic of every item had no effect of its own, and gains one of no spread.
        spreads = np.full(len(needs) + 1, 1e-3)
        spreads[self.design.effects[0] + 1] = self.spreads
        return replace(
            self,
            design=design,
            marks=np.append(self.marks, 0),
            spreads=spreads[design.effects[0] + 1],
            easiness=np.append(self.easiness, self.easiness[0, like].mean())[None],
            slope=np.append(self.slope, self.slope[like].mean()),
            trials=np.append(self.trials, 1),
        )
