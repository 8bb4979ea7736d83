"""What is remembered of a student, and the features that it gives the next answer.

A student is a table of histories: one for each skill, one over all answers, and one for each item
met. Zeros are a student who has answered nothing. Saved models and states depend on this layout.
"""

from typing import NamedTuple

import numpy as np

from skillmine.core.arrays import Floats, Ints
from skillmine.core.compiling import helper, kernel
from skillmine.models.afm.filtering import MEAN, filter_answer

DECAYS = (0.0, 0.7, 0.95)  # what is left of an answer after one more
LIFETIMES = (3_600.0, 2 * 86_400.0, 30 * 86_400.0)  # seconds in which it fades by a factor of e
_FIRST_GAIN, _LAST_GAIN, _SETTLING = 0.35, 0.02, 0.1  # of a rating

# A history's columns, after the AFM filter's three. Its features stand in the same order.
SUCCESSES, FAILURES, LAST_STEP, RATING = 3, 4, 5, 6
BALANCE = 7  # successes less failures, at each decay
RESIDUAL = 10  # marks less the filter's predictions, at each decay
LAST_TIME = 13
FRESH_SUCCESSES, FRESH_FAILURES = 14, 17  # for each lifetime
COLUMNS = 20

# The features: five of the student under AFM, five of the item, and then those of each history.
AFM_LOGIT, ABILITY, VARIANCE, SKILL_COUNT, LEARNT = range(5)
EASINESS, ITEM_SUCCESS, FIRST_SUCCESS, SKILL_SUCCESS, RARITY = range(5, 10)
UNSEEN = SUCCESSES - 1  # a history's first feature: 1 while it is empty
_PER_HISTORY = COLUMNS - UNSEEN
# A history's feature stands at one of these plus its column, as in SKILL + RATING.
OVERALL, SKILL, ITEM = (RARITY + 1 - UNSEEN + number * _PER_HISTORY for number in range(3))
FEATURES = ITEM + COLUMNS


class ItemBank(NamedTuple):
    """The items as the kernel reads them. The first are each skill's typical item."""

    tags: Ints  # (items, most skills of an item) int32: each item's skills, then -1
    features: Floats  # (items, 5) from EASINESS to RARITY
    rate: Floats  # (skills,)
    prior_variances: tuple[float, float]  # of ability and aptitude
    timed: bool


@helper
def _describe(history: Floats, step: float, time: float, weight: float, out: Floats) -> None:
    """Add a history's features. A time of NaN leaves out those of time."""
    if not history[LAST_STEP]:
        out[UNSEEN] += weight
        return
    out[SUCCESSES] += weight * np.log1p(history[SUCCESSES])
    out[FAILURES] += weight * np.log1p(history[FAILURES])
    out[LAST_STEP] += weight * np.log(step - history[LAST_STEP])
    for column in range(RATING, LAST_TIME):
        out[column] += weight * history[column]
    if not np.isnan(time):
        elapsed = max(time - history[LAST_TIME], 0.0)
        out[LAST_TIME] += weight * np.log1p(elapsed)
        for at in range(len(LIFETIMES)):
            left = np.exp(-elapsed / LIFETIMES[at])
            out[FRESH_SUCCESSES + at] += weight * np.log1p(left * history[FRESH_SUCCESSES + at])
            out[FRESH_FAILURES + at] += weight * np.log1p(left * history[FRESH_FAILURES + at])


@helper
def _remember(
    history: Floats, step: float, time: float, share: float, chance: float, rated_chance: float
) -> None:
    # Elo's rule, in steps that shorten with practice.
    gain = _LAST_GAIN + _FIRST_GAIN / (1 + _SETTLING * (history[SUCCESSES] + history[FAILURES]))
    history[RATING] += gain * (share - rated_chance)
    history[SUCCESSES] += share
    history[FAILURES] += 1 - share
    history[LAST_STEP] = step
    for at in range(len(DECAYS)):
        history[BALANCE + at] = DECAYS[at] * history[BALANCE + at] + 2 * share - 1
        history[RESIDUAL + at] = DECAYS[at] * history[RESIDUAL + at] + share - chance
    if not np.isnan(time):
        for at in range(len(LIFETIMES)):
            left = np.exp(-max(time - history[LAST_TIME], 0.0) / LIFETIMES[at])
            history[FRESH_SUCCESSES + at] = left * history[FRESH_SUCCESSES + at] + share
            history[FRESH_FAILURES + at] = left * history[FRESH_FAILURES + at] + 1 - share
        history[LAST_TIME] = time


@kernel
def replay(
    bank: ItemBank, table: Floats, items: Ints, item_rows: Ints, shares: Floats, times: Floats
) -> Floats:
    """Return the features before each answer, while adding the answers to one student's `table`.

    A share of NaN only asks for the features. Time never runs backwards, and stands still at NaN.
    """
    features = np.zeros((len(items), FEATURES), dtype=np.float32)
    overall = len(bank.rate)
    for at in range(len(items)):
        item, share, out = items[at], shares[at], features[at]
        count = 0
        while count < bank.tags.shape[1] and bank.tags[item, count] >= 0:
            count += 1
        skills = bank.tags[item, :count]
        step, time = table[overall, LAST_STEP] + 1, table[overall, LAST_TIME]
        time = np.nan if not bank.timed else times[at] if times[at] > time else time

        for column in range(EASINESS, RARITY + 1):
            out[column] = bank.features[item, column - EASINESS]
        _describe(table[overall], step, time, 1.0, out[OVERALL:])
        _describe(table[item_rows[at]], step, time, 1.0, out[ITEM:])
        easiness, learnt = bank.features[item, 0], 0.0
        for skill in skills:
            _describe(table[skill], step, time, 1 / count, out[SKILL:])
            easiness += bank.rate[skill] * (table[skill, SUCCESSES] + table[skill, FAILURES])
            learnt += bank.rate[skill] * table[skill, SUCCESSES]
        out[ABILITY], out[SKILL_COUNT], out[LEARNT] = table[overall, MEAN], count, np.log1p(learnt)
        logit, variance = filter_answer(
            table, overall, skills, bank.prior_variances, easiness, share
        )
        out[AFM_LOGIT], out[VARIANCE] = logit, variance
        if np.isnan(share):
            continue

        rated = out[ITEM_SUCCESS] + out[OVERALL + RATING] + out[SKILL + RATING]
        chance, rated_chance = 1 / (1 + np.exp(-logit)), 1 / (1 + np.exp(-rated))
        for place in range(count + 2):
            row = skills[place] if place < count else overall if place == count else item_rows[at]
            _remember(table[row], step, time, share, chance, rated_chance)
    return features
