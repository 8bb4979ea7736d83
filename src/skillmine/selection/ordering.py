"""One order for items and students, whatever order the file had them in."""

from dataclasses import replace

import numpy as np

from skillmine.core.arrays import Ints
from skillmine.core.responses import Responses

_MIX = np.uint64(0x9E3779B97F4A7C15)


def in_own_order(responses: Responses) -> tuple[Responses, Ints]:
    """Sort by the answers alone. Also return where each of the file's items now stands."""
    student, item = responses.student, responses.item
    marks = _scrambled(responses.share.view(np.uint32).astype(np.uint64) + _MIX)

    def keys(of: Ints, count: int, values: Ints) -> Ints:
        totals = np.zeros(count, dtype=np.uint64)
        np.add.at(totals, of, values)
        return _scrambled(totals)

    students, items = len(responses.students), len(responses.items)
    item_keys = keys(item, items, marks)
    student_keys = keys(student, students, item_keys[item] * marks)
    item_keys = keys(item, items, student_keys[student] * marks)
    student_keys = keys(student, students, item_keys[item] * marks)
    # Students who saw the same items stand together, which makes the kernels' blocks dense.
    student_order = np.lexsort((student_keys, keys(student, students, item_keys[item])))
    item_order = np.lexsort((responses.items.to_numpy(str), item_keys))
    bare = replace(responses, option=None, time=None, groups=None, names=None)
    return bare.on_items(bare.items[item_order]).of_students(student_order), np.argsort(item_order)


def _scrambled(values: Ints) -> Ints:
    for _ in range(2):
        values *= _MIX
        values ^= values >> np.uint64(31)
    return values
