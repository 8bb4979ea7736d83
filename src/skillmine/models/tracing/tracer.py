"""The fitted model, for one student at a time or for a whole log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from skillmine.core import progress
from skillmine.core.arrays import Floats, Ints
from skillmine.core.errors import InputError
from skillmine.core.responses import Responses
from skillmine.core.saved_model import Scores, Trace
from skillmine.core.scales import MasteryScale
from skillmine.models.afm.log import Log, SkillMap
from skillmine.models.tracing.histories import AFM_LOGIT, VARIANCE, ItemBank
from skillmine.models.tracing.items import Items
from skillmine.models.tracing.network import Network
from skillmine.models.tracing.practice import Practice

_ANSWERS_AT_ONCE = 20_000  # each has a row of features


@dataclass(eq=False)
class Tracer:
    """Items and skills are positions in the saved model, and times are in seconds."""

    items: Items
    network: Network | None  # without one, AFM's own predictions stand
    mastery_weights: Floats  # (features + 1,) the last is the intercept

    mastery_scale = MasteryScale.NEXT_ANSWER
    uses_every_attempt = True

    @property
    def uses_time(self) -> bool:
        return self.items.timed

    @property
    def skill_map(self) -> SkillMap:
        return self.items.afm.skill_map

    def student(self, state: Mapping[str, Any] | None = None) -> "TracedStudent":
        bank = self.items.bank
        practice = Practice(len(bank.rate)) if state is None else Practice.of(state, bank)
        return TracedStudent(self, practice)

    def add_item(self, skills: Sequence[int]) -> int:
        """Add an item by its skills alone, for every student, and return its position."""
        checked = _positions(skills, self.items.afm.skill_map.skills, "skill")
        self.items = self.items.with_item(checked.tolist())
        return len(self.items.counts) - 1

    def score(self, responses: Responses, *, predict: bool) -> Scores:
        log, bank = Log.of(responses), self.items.bank
        skills, items = np.split(np.arange(len(bank.tags)), [len(bank.rate)])
        mastery = np.empty((log.students, len(skills)), dtype=np.float32)
        predicted = np.empty((log.students, len(items)), dtype=np.float32) if predict else None
        for student, rows in enumerate(log.by_student()):
            practice = Practice(len(skills))
            for _, answers in _in_turn(log, rows, bank):
                practice.answer(bank, *answers)
            mastery[student] = self.mastery(practice.ask(bank, skills))
            if predicted is not None:
                predicted[student] = self.chances(practice.ask(bank, items))
        return Scores(mastery, predicted)

    def trace(self, responses: Responses) -> Trace:
        """Give mastery of each answer's own skills. The answers must be grouped by student."""
        log, bank = Log.of(responses), self.items.bank
        skills = self.items.afm.skill_map.tags[log.item]
        # Each answer is followed by a question about the typical item of each of its skills.
        asked = np.column_stack([np.ones(len(skills), dtype=bool), skills >= 0])
        figures = np.full(asked.shape, np.nan, dtype=np.float32)
        for rows in log.by_student():
            practice = Practice(len(bank.rate))
            for part, (items, shares, times) in _in_turn(log, rows, bank):
                answer, place = np.nonzero(asked[part])
                real = place == 0
                items = np.where(real, items[answer], skills[part][answer, place - 1])
                shares = np.where(real, shares[answer], np.nan)
                features = practice.answer(bank, items, shares, times[answer])
                figures[part][answer, place] = self.mastery(features)
                figures[part, 0] = self.chances(features[real])
        return Trace(figures[:, 0], figures[:, 1:], skills)

    def chances(self, features: Floats) -> Floats:
        return expit(self.network.logits(features) if self.network else features[:, AFM_LOGIT])

    def mastery(self, features: Floats) -> Floats:
        return expit(features @ self.mastery_weights[:-1] + self.mastery_weights[-1])


@dataclass(frozen=True, eq=False)
class TracedStudent:
    """Without a time, each method takes that of the student's latest answer."""

    tracer: Tracer
    practice: Practice

    def answer(self, item: int, share: float, time: float | None = None) -> None:
        if not 0 <= share <= 1:
            raise InputError("A mark must be from 0 to 1, not {share}.", share=share)
        answer = self._in_bank([item]), np.array([share], float), np.array([_seconds(time)])
        self.practice.answer(self.tracer.items.bank, *answer)

    def predict(self, items: Sequence[int] | Ints, time: float | None = None) -> Floats:
        """Return the chance of success on each item, were it the next."""
        bank = self.tracer.items.bank
        return self.tracer.chances(self.practice.ask(bank, self._in_bank(items), _seconds(time)))

    def information(self, items: Ints, time: float | None = None) -> Floats:
        """Return how far an answer to each item would narrow the doubt behind its logit."""
        features = self.practice.ask(self.tracer.items.bank, self._in_bank(items), _seconds(time))
        chance = self.tracer.chances(features)
        return features[:, VARIANCE] * chance * (1 - chance)

    @property
    def met(self) -> list[int]:
        return self.practice.met

    def mastery(self, time: float | None = None) -> Floats:
        bank = self.tracer.items.bank
        typical = np.arange(len(bank.rate))
        return self.tracer.mastery(self.practice.ask(bank, typical, _seconds(time)))

    def state(self) -> dict[str, Any]:
        return self.practice.state()

    def _in_bank(self, items: Sequence[int] | Ints) -> Ints:
        known = self.tracer.items
        return _positions(items, len(known.counts), "item") + known.afm.skill_map.skills


def features_of(log: Log, bank: ItemBank) -> Iterator[tuple[slice, Floats]]:
    """Yield some rows of the log at a time, with the features before each answer."""
    for rows in log.by_student():
        practice = Practice(len(bank.rate))
        for part, answers in _in_turn(log, rows, bank):
            yield part, practice.answer(bank, *answers)


def _in_turn(
    log: Log, rows: slice, bank: ItemBank
) -> Iterator[tuple[slice, tuple[Ints, Floats, Floats]]]:
    """Yield one student's rows in parts, with their items, shares and times."""
    for first in range(rows.start, rows.stop, _ANSWERS_AT_ONCE):
        progress.checkpoint()
        part = slice(first, min(first + _ANSWERS_AT_ONCE, rows.stop))
        items = log.item[part].astype(np.int64) + len(bank.rate)
        times = np.full(len(items), np.nan) if log.time is None else log.time[part]
        yield part, (items, log.share[part].astype(float), times)


def _positions(given: Sequence[int] | Ints, count: int, noun: str) -> Ints:
    """The kernel indexes with these unchecked."""
    positions = np.array(given, dtype=np.int64)
    if len(positions) and not 0 <= positions.min() <= positions.max() < count:
        raise InputError(f"The model has no such {noun}.")
    return positions


def _seconds(time: float | None) -> float:
    if time is not None and np.isinf(time):
        raise InputError("A time must be a finite number of seconds.")
    return np.nan if time is None else float(time)
