"""Faulty items that show without any model of skills."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from skillmine.core.arrays import Bools, Floats, Ints
from skillmine.core.responses import Responses

_FEWEST_ANSWERS = 12
_FALSE_ALARMS = 0.05  # for the whole test
_FALSE_PARTNERS = 0.01  # for each item
_CHANCE = 0.3  # a wrong option of a multiple-choice question seldom draws more than this


def looks_miskeyed(responses: Responses) -> Bools:
    """Say for each item whether its answer key deserves a second look.

    Such an item follows the rest of the test clearly less than a typical item of its difficulty
    would. Besides, either stronger students do worse on it, or few students get it right and
    stronger ones do no better, nor do those who did well on any one other item. A test whose
    items are unrelated gives no evidence about keys.
    """
    rate = np.nan_to_num(responses.success_rate())
    correlation, answers = _correlation_with_rest(responses, rate)
    usable = (answers >= _FEWEST_ANSWERS) & (answers * np.minimum(rate, 1 - rate) >= 1.5)
    if usable.sum() < 4:
        return np.zeros(len(rate), dtype=bool)
    correlation, rate, precision = correlation[usable], rate[usable], np.sqrt(answers[usable] - 3)

    # Very easy and very hard items correlate less at the same quality: this is the biserial factor.
    ceiling = np.exp(-(ndtri(rate) ** 2) / 2) / np.sqrt(2 * np.pi * rate * (1 - rate))
    expected = np.median(correlation / ceiling) * ceiling
    evidence, due = np.arctanh(np.clip([correlation, expected], -0.99, 0.99)) * precision
    related = np.median(evidence) * np.sqrt(len(evidence)) > 4
    shortfall, unusual = due - evidence, -ndtri(_FALSE_ALARMS / len(evidence))
    backwards = (evidence < -2) & (shortfall > unusual)
    # A sound but hard item can look like this too, so it takes a standard error more.
    flat = (evidence < 2) & (evidence < due / 5)
    unanswerable = (rate < _CHANCE) & flat & (shortfall > unusual + 1)

    flagged, doubtful = np.zeros((2, len(usable)), dtype=bool)
    flagged[usable], doubtful[usable] = related & backwards, related & unanswerable & ~backwards
    if doubtful.any():
        flagged[doubtful] = ~_has_partner(responses, np.flatnonzero(doubtful), ~flagged)
    return flagged


def _has_partner(responses: Responses, items: Ints, trusted: Bools) -> Bools:
    """Say for each of `items` whether success on it clearly goes with success on a trusted item.

    Such a pair shares some rare knowledge, which the rest of the test need not reflect. The test
    is Fisher's exact one, since a handful of students decide it.
    """
    from scipy.stats import hypergeom  # slow to import, and seldom needed

    shape = len(responses.students), len(responses.items)
    # 1 for a wrong answer and 2 for a right one, so that a blank differs from both
    marks = (responses.share > 0.5).astype(np.int8) + 1
    by_student = csr_array((marks, (responses.student, responses.item)), shape=shape)
    by_item, found = by_student.tocsc(), []
    for item in items:
        own = slice(by_item.indptr[item], by_item.indptr[item + 1])
        rows = by_student[by_item.indices[own]]
        here, there = np.repeat(by_item.data[own], np.diff(rows.indptr)) == 2, rows.data == 2
        seen, first, second, both = (
            np.bincount(rows.indices[among], minlength=shape[1])
            for among in (slice(None), here, there, here & there)
        )
        others = trusted & (both > 0) & (np.arange(shape[1]) != item)
        counts = both[others] - 1, seen[others], first[others], second[others]
        found.append(hypergeom.sf(*counts).min(initial=1) * shape[1] < _FALSE_PARTNERS)
    return np.array(found)


def _correlation_with_rest(responses: Responses, rate: Floats) -> tuple[Floats, Floats]:
    """Correlate each item with how its students did on their other items; count those students."""
    student, item = responses.student, responses.item

    def total(values: Floats | Bools) -> Floats:
        return np.bincount(item, values, len(rate)).astype(float)

    # Measured against each item's own rate, so that an easy booklet does not pass for ability.
    surplus = responses.share - rate[item]
    others = responses.answers_per_student()[student] - 1
    rest = (np.bincount(student, surplus)[student] - surplus) / np.maximum(others, 1)
    rest -= (total(rest) / np.maximum(responses.answers_per_item(), 1))[item]
    spread = np.sqrt(total(surplus**2) * total(rest**2))
    return total(surplus * rest) / np.maximum(spread, 1e-12), total(others > 0)
