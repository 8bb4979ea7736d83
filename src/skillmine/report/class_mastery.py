"""Where the class and each student stand on each skill, in words that the model can support."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skillmine.core.findings import Findings
from skillmine.core.scales import MasteryScale
from skillmine.report import palette
from skillmine.report.charts import Bars
from skillmine.report.sample import Sample

_WIDELY_PRACTISED = 0.1  # of the students of the most practised skill


class Levels(NamedTuple):
    """What to call a low, a middling and a high value of `mastery`."""

    low: str
    unsure: str
    high: str
    in_need: str  # completes "These students are"
    absolute: bool = False  # False where students are only compared with one another
    caption: str = ""  # explains an absolute scale
    low_to: float = 0.25
    high_from: float = 0.75


_MASTERED = Levels(
    "probably not mastered",
    "too close to call",
    "probably mastered",
    "unlikely to have mastered the skill",
    absolute=True,
    caption="The share of students at each level. 'Probably' means a chance of at least 75%.",
)
_NEXT_ANSWER = Levels(
    "struggling",
    "getting there",
    "secure",
    "more likely to get the skill's next question wrong than right",
    absolute=True,
    caption="Of the students who have practised the skill. The chance of getting its next "
    "question right is at most 50% for 'struggling', and at least 80% for 'secure'. "
    "Skills that few have practised are left out.",
    low_to=0.5,
    high_from=0.8,
)
_STANDARD = _MASTERED._replace(
    low="probably below the standard",
    high="probably meets the standard",
    in_need="probably below the standard",
)
_AVERAGE = Levels(
    "probably below average",
    "too close to call",
    "probably above average",
    "probably below average in the skill",
)
_WEIGHT = Levels("low", "middling", "high", "given a low figure for the skill")
_LEVELS = {
    MasteryScale.MASTERED: _MASTERED,
    MasteryScale.NEXT_ANSWER: _NEXT_ANSWER,
    MasteryScale.ABOVE_AVERAGE: _AVERAGE,
    MasteryScale.EXPECTED_SHARE: _STANDARD,
}


@dataclass(frozen=True, eq=False)
class ClassMastery:
    table: pd.DataFrame  # of the students who answered something; NaN for a skill not practised
    levels: Levels
    success: pd.Series  # skill -> the share of marks earned on its questions

    @classmethod
    def of(cls, findings: Findings, sample: Sample | None) -> Self | None:
        """Return None where the findings give no ground for ranking anybody."""
        # Meeting a standard is no ranking, so it holds whatever the verdict.
        unranked = None if findings.verdict == "no-structure" else findings.mastery
        mastery = findings.tables.get("meets-standard", unranked)
        if findings.mastery_scale == MasteryScale.EXPECTED_SHARE and mastery is unranked:
            return None  # from `score`, which knows no standard
        if mastery is None or mastery.empty:
            return None
        success = pd.Series(np.nan, mastery.columns)
        if (practice := findings.tables.get("practice")) is not None:
            mastery = mastery.where(practice > 0)
        if sample:
            mastery = mastery[sample.answered.reindex(mastery.index).to_numpy() > 0]
        if sample and findings.q is not None:
            items = sample.items.reindex(findings.q.index).fillna(0)
            earned = items["answers"] * items["success_rate"]
            success = (earned @ findings.q / (items["answers"] @ findings.q)).reindex(success.index)
        return cls(mastery, _LEVELS.get(findings.mastery_scale, _WEIGHT), success)

    def shares(self) -> pd.DataFrame:
        """Return the share of students at each level, the skill most in need first."""
        placed = self.table.count()
        # In a log, a skill that only a handful have tried should not head the list.
        placed = placed.where(placed >= _WIDELY_PRACTISED * placed.max())
        low = ((self.table <= self.levels.low_to).sum() / placed).dropna()
        high = ((self.table >= self.levels.high_from).sum() / placed).dropna()
        shares = pd.DataFrame(dict(zip(self.levels[:3], (low, 1 - low - high, high), strict=True)))
        # About half of any class is below its own average, so that says nothing about need.
        need = -low if self.levels.absolute else self.success[low.index]
        return shares.loc[need.sort_values(kind="stable").index]

    def bars(self) -> Bars:
        if self.levels.absolute:
            return Bars(
                title="Class mastery",
                caption=self.levels.caption,
                shares=self.shares(),
                colours=(palette.LOW, palette.UNSURE, palette.HIGH),
            )
        earned = self.success.sort_values(kind="stable").dropna()
        return Bars(
            title="Marks on each skill's questions",
            caption="This model compares students with one another, so it cannot say whether the "
            "class has mastered a skill. Fewer marks may only mean harder questions.",
            shares=pd.DataFrame({"marks lost": 1 - earned, "marks earned": earned}),
            colours=(palette.LOW, palette.HIGH),
        )

    def in_need(self, skill: str) -> pd.Index:
        """Return the students who are low on a skill, the lowest first."""
        values = self.table[skill]
        return values[values <= self.levels.low_to].sort_values(kind="stable").index
