"""From points to shares of full marks, without taking a code for a mark."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from skillmine.core.arrays import Floats
from skillmine.core.errors import InputError
from skillmine.core.words import counted, listed, quoted
from skillmine.files.entries import Entries, Register
from skillmine.files.names import match_to_model
from skillmine.files.reading import Reading

CODES = frozenset([7, 8, 9, 66, 77, 88, 96, 97, 98, 99, 777, 888, 997, 998, 999, 9998, 9999])
_ROUNDING = 1e-5
_STATE_THEM = "state them in a row labelled 'max points', with --full-marks N or with --items FILE"


def full_marks_of(register: Register, reading: Reading) -> tuple[Floats, Floats]:
    """Return each item's full marks, and what the file's bare points are out of."""
    items, seen = pd.Index(list(register.items)), register.marks_seen()
    stated = pd.Series(register.full_marks, dtype=float).reindex(items).to_numpy()
    asked = reading.full_marks or np.nan
    given = _by_item(asked, register) if isinstance(asked, Mapping) else asked
    full = np.where(np.isnan(stated), given, stated)
    seen = seen.assign(name=items[seen["item"]], full=full[seen["item"]])
    if not register.from_platform:
        _refuse_codes(seen)
    if len(below := seen[seen["points"] < 0]):
        reading.warn(f"Marks below 0 count as 0, on {listed(below['name'].unique())}.")
    out_of = full.copy()
    if isinstance(asked, Mapping) and _are_shares(seen[np.isnan(stated)[seen["item"]]]):
        out_of[np.isnan(stated)] = 1
        reading.warn("No mark is above 1, so marks were read as shares of full marks, not points.")
    elif len(over := seen[seen["points"] > seen["full"] * (1 + _ROUNDING)]):
        worst = over.iloc[int(np.argmax(over["points"] / over["full"]))]
        fact = f"{quoted(worst['name'])} has the mark {worst['points']:g} out of {worst['full']:g}"
        if not register.from_platform:
            raise InputError(
                f"{fact}. Correct the mark, or give --missing {worst['points']:g} if it means "
                f"'no answer'. If the full marks are wrong, {_STATE_THEM}."
            )
        reading.warn(f"{fact}. Marks above full marks count as full marks.")
    unstated = np.isnan(full)
    top = seen.groupby("item")["points"].max().reindex(range(len(items))).fillna(1).to_numpy()
    full[unstated] = [float(f"{each:.7g}") for each in np.maximum(top[unstated], 1)]
    if len(guessed := np.flatnonzero(unstated & (full > 1))):
        largest = guessed[np.argsort(-full[guessed], kind="stable")]
        reading.warn(
            f"Full marks were taken to be the highest mark seen for {counted(len(largest), 'item')}"
            f": {listed((f'{items[each]} ({full[each]:g})' for each in largest), 4)}. If that is "
            f"wrong, {_STATE_THEM}."
        )
    return full, np.where(np.isnan(out_of), full, out_of)


def shares_of(entries: Entries, out_of: Floats, reading: Reading) -> Floats:
    """Return each entry's float32 share of full marks, cut at the pass mark if there is one."""
    whole = out_of.astype(np.float32)[entries.item]
    if entries.out_of is not None:
        whole = np.where(
            entries.out_of > 0, entries.out_of, np.where(entries.out_of == 0, 1, whole)
        )
    share = np.divide(entries.points, whole, out=whole).clip(0, 1, out=whole)
    if reading.pass_mark is None:
        return share
    reading.choose(f"{reading.pass_mark:.0%} of full marks or more is right")
    return (share >= reading.pass_mark * (1 - _ROUNDING)).astype(np.float32)


def _by_item(marks: Mapping[str, float], register: Register) -> Floats:
    """Match full marks to the items just as `score` matches the items to its model's."""
    unnamed = not register.named_items and marks.keys() != register.items.keys()
    if unnamed and len(marks) == len(register.items):
        return np.array(list(marks.values()), dtype=float)
    place = match_to_model(list(register.items), register.wording, list(marks))
    return np.array([*marks.values(), np.nan])[place]


def _refuse_codes(seen: pd.DataFrame) -> None:
    points, unstated = seen["points"], seen["full"].isna()
    # A code stands far above the real marks, of its item if those are 0 and 1, or of the file.
    real = points.where(~points.isin(CODES), 0)
    highest = real.groupby(seen["item"]).transform("max")
    reach = 2 * np.where(highest == 1, 1, max(real.max(), 1)) + 1
    negative = (points < 0) & (points % 1 == 0)
    if len(codes := seen[negative | (unstated & points.isin(CODES) & (points > reach))]):
        values = [f"{value:g}" for value in codes["points"].unique()]
        real_mark = "a real mark, state the full marks in a row 'max points' or with --items FILE"
        cure = "a penalty, replace it with 0" if negative.any() else real_mark
        raise InputError(
            f"The value {listed(values)} (in {counted(codes['count'].sum(), 'cell')}, under "
            f"{listed(map(quoted, codes['name'].unique()), 3)}) looks like a code, not a mark. "
            f"If it means 'no answer', give --missing={','.join(values[:6])}. If it is {cure}."
        )
    whole = (points % 1 == 0).all()
    if len(seen) and unstated.all() and whole and points.min() >= 1 and 1 < points.max() < 10:
        raise InputError(
            f"The cells run from {points.min():g} to {points.max():g} and none is 0, so they look "
            "like the options that students chose. Give --key FILE to score them. If they are "
            "marks, give --full-marks N."
        )


def _are_shares(seen: pd.DataFrame) -> bool:
    """Tell a file of shares, such as `read` writes, from one of points."""
    if not len(seen) or seen["points"].max() > 1:
        return False
    ones = seen[(seen["points"] == 1) & (seen["full"] != 1)]
    return bool((ones["full"] < 1).any() or ones.loc[ones["full"] > 1, "count"].sum() >= 10)
