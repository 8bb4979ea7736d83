"""One student at a time under a model of a test, with the interface of `tracing.Tracer`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.saved_model import SavedModel, Scorer
from skillmine.models.afm.log import SkillMap
from skillmine.models.beliefs import Belief, TestScorer, alone, reported_q


@dataclass(eq=False)
class Examiner:
    scorer: TestScorer
    q: Bools
    attempt: str  # which answer to an item counts

    uses_every_attempt = False

    @classmethod
    def of(cls, saved: SavedModel, scorer: Scorer) -> Self:
        scorer = cast(TestScorer, scorer)
        return cls(scorer, reported_q(saved, scorer), saved.reading.get("attempt", "first"))

    @cached_property
    def skill_map(self) -> SkillMap:
        return SkillMap.of(pd.DataFrame(self.q))

    def student(self, state: Mapping[str, Any] | None = None) -> "Examinee":
        shares = {int(at): float(share) for at, share in state["items"].items()} if state else {}
        if not all(0 <= share <= 1 for share in shares.values()):
            raise ValueError("a share is out of range")
        return Examinee(self, shares)

    def add_item(self, skills: Sequence[int]) -> None:
        needs = np.isin(range(self.skill_map.skills), skills)
        self.scorer, self.q = self.scorer.with_item(needs), np.vstack([self.q, needs])
        del self.skill_map


@dataclass(eq=False)
class Examinee:
    """The answers that count are all that is remembered, and time plays no part."""

    examiner: Examiner
    shares: dict[int, float]
    _latest: tuple[TestScorer, Belief] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None}  # a belief holds closures

    def answer(self, item: int, share: float, time: float | None = None) -> None:
        earlier = self.shares.get(item, share)
        counting = {"last": share, "best": max(earlier, share)}.get(self.examiner.attempt, earlier)
        self.shares[item], self._latest = counting, None

    def predict(self, items: Ints, time: float | None = None) -> Floats:
        return self._belief().predict(items)

    def information(self, items: Ints, time: float | None = None) -> Floats:
        return self._belief().information(items)

    @property
    def met(self) -> list[int]:
        return list(self.shares)

    def mastery(self, time: float | None = None) -> Floats:
        return self._belief().mastery

    def state(self) -> dict[str, Any]:
        return {"items": dict(self.shares)}

    def _belief(self) -> Belief:
        scorer = self.examiner.scorer
        if self._latest is None or self._latest[0] is not scorer:
            items = pd.RangeIndex(len(self.examiner.skill_map.tags))
            answers = alone(items, np.array(self.met), np.array([*self.shares.values()]))
            self._latest = scorer, scorer.believe(answers)
        return self._latest[1]
