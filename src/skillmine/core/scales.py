"""What a figure in `mastery` means."""

from enum import StrEnum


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
