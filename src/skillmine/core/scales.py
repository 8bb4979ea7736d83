"""What a figure in `mastery` means, and what a low, a middling and a high one are called."""

from enum import StrEnum
from typing import NamedTuple

from skillmine.core.thresholds import PROBABLY


class Bands(NamedTuple):
    low: str
    middle: str
    high: str
    figure: str = "figure"  # what it is, in a word or two
    absolute: bool = False  # False where students are only compared with one another
    low_to: float = 1 - PROBABLY
    high_from: float = PROBABLY


class MasteryScale(StrEnum):
    """Each value completes "A student's figure is"."""

    MASTERED = "the probability that the student has mastered the skill"
    ABOVE_AVERAGE = (
        "the probability that the student's level is above the average of the group studied"
    )
    NEXT_ANSWER = (
        "the chance that the student gets their next question on the skill right, "
        "if it is of typical difficulty"
    )
    EXPECTED_SHARE = "the share of marks that the student can expect on the topic's questions"
    WEIGHT = "the student's weight on the skill (not a probability)"
    PERCENTILE = "the student's percentile on the skill (not a probability)"
    BEST_FITS = "the share of the student's best-fitting sets of skills that include the skill"

    @property
    def bands(self) -> Bands:
        """An expected share is banded by its chance of meeting the standard, not by itself."""
        return _BANDS.get(self, Bands("low", "middling", "high"))


_CLOSE = "too close to call"
_BANDS = {
    MasteryScale.MASTERED: Bands(
        "probably not mastered", _CLOSE, "probably mastered", "chance of mastery", True
    ),
    MasteryScale.ABOVE_AVERAGE: Bands(
        "probably below average", _CLOSE, "probably above average", "chance above"
    ),
    MasteryScale.NEXT_ANSWER: Bands(
        "struggling", "getting there", "secure", "next answer", True, 0.5, 0.8
    ),
    MasteryScale.EXPECTED_SHARE: Bands(
        "probably below the standard", _CLOSE, "probably meets the standard", "can expect", True
    ),
}
