"""The item table, which every command shares."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from skillmine.core.arrays import Bools
from skillmine.core.notes import Item, Note
from skillmine.core.responses import Responses
from skillmine.items.keys import looks_miskeyed


class Flag(StrEnum):
    """Why an item deserves a look. Of several, the table gives the first in this order."""

    UNANSWERED = "nobody answered"
    ALL_RIGHT = "everyone got it right"
    ALL_WRONG = "nobody got it right"
    CONSTANT = "everyone got the same mark"
    MISKEYED = "looks mis-keyed"
    MEASURES_NOTHING = "measures nothing"
    NO_SKILL = "no skill"
    NOT_IN_Q = "has no skill in Q"
    SAYS_LITTLE = "says little about its skills"
    FALLING = "more skills can mean less success"
    TIED = "tied to another question"


_ADVICE = {
    Flag.MISKEYED: "Stronger students do no better on {items}. Check the answer key.",
    Flag.MEASURES_NOTHING: "No skill explains the answers to {items}. Check the wording and key.",
}


def item_table(
    responses: Responses,
    columns: Mapping[str, Any] | None = None,
    flags: Mapping[Flag, Bools] | None = None,
) -> pd.DataFrame:
    """Return what the answers alone say of each item, with a model's own columns and flags."""
    seen = responses.answers_per_item()
    lowest, highest = np.ones(len(seen), np.float32), np.zeros(len(seen), np.float32)
    np.minimum.at(lowest, responses.item, responses.share)
    np.maximum.at(highest, responses.item, responses.share)
    raised = {
        Flag.UNANSWERED: seen == 0,
        Flag.CONSTANT: lowest == highest,
        Flag.MISKEYED: looks_miskeyed(responses),
        **(flags or {}),
    }
    in_order = [flag for flag in Flag if flag in raised]
    table = {
        "answers": seen,
        "success_rate": responses.success_rate(),
        "certainty": np.nan,
        "rule": "",
        "flag": np.select([raised[flag] for flag in in_order], [*map(str, in_order)], ""),
        **(columns or {}),
    }
    return pd.DataFrame(table, responses.items)


def flag_notes(items: pd.DataFrame) -> tuple[Note, ...]:
    """Return a note for each kind of flag that calls for action."""
    flagged = {flag: items.index[items["flag"] == flag] for flag in _ADVICE}
    return tuple(
        Note(flag.name.lower().replace("_", "-"), _ADVICE[flag], items=Item.each(names))
        for flag, names in flagged.items()
        if len(names)
    )
