"""Times, which put answers in order."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from skillmine.core.arrays import Floats
from skillmine.core.errors import InputError
from skillmine.core.notes import Option
from skillmine.files import headings
from skillmine.files.cells import is_blank, number
from skillmine.files.reading import Reading
from skillmine.files.roles import Role
from skillmine.files.table import Table

_LONGEST_BLANK = len("#null!")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)\b(.*)")


def read_times(table: Table, columns: list[int], reading: Reading) -> Floats:
    """Return a number that rises with each row's time, NaN where it is blank."""
    position, texts = table.distinct(*columns)
    filled = np.fromiter(map(len, texts), int, len(texts)) > _LONGEST_BLANK
    filled[~filled] = [not is_blank(texts[at]) for at in np.flatnonzero(~filled)]
    given = np.array(texts, dtype=object)[filled].tolist()
    times = np.full(len(texts), np.nan)
    if given:
        times[filled] = _parsed(given, reading)
    if (unread := filled & np.isnan(times)).any():
        row = int(np.argmax(unread[position]))
        raise InputError(
            "{place}, which cannot be read as a time like the others. Write times as "
            "2026-03-02 14:30.",
            place=table.place(row, columns[0]),
        )
    return times[position]


def _parsed(texts: list[str], reading: Reading) -> Floats:
    sample = texts[:20]
    if 2 * np.isfinite([number(text) for text in sample]).sum() > len(sample):
        try:
            values = np.array(texts, dtype=float)
        except ValueError:
            values = np.array([number(text) for text in texts])
        # Seconds or milliseconds since 1970, if that puts them between 1995 and 2065.
        units = (unit for unit in (1, 1e-3) if 8e8 < np.nanmedian(values[:20]) * unit < 3e9)
        counts = any(
            headings.means(reading.columns.header[c], headings.TIME[3])
            for c in reading.columns.of(Role.ORDER)
        )
        reading.seconds_per_turn = 0 if counts else next(units, 0)
        return values
    reading.seconds_per_turn = 1
    if any(_DAY_AND_MONTH.match(text) for text in sample):
        return _by_day_and_month(texts, reading)
    return _seconds(texts)


def _by_day_and_month(texts: list[str], reading: Reading) -> Floats:
    """Take the reading that fits every date. Where both do, they must agree on the order."""
    found = [_DAY_AND_MONTH.fullmatch(text) for text in texts]

    def read(month: int, day: int) -> Floats:
        return _seconds(
            [
                f"{f[4]:0>4}-{f[month]:0>2}-{f[day]:0>2}{f[5]}".replace("00", "20", len(f[4]) == 2)
                if f
                else text
                for f, text in zip(found, texts, strict=True)
            ]
        )

    readings = {"day-first": (3, 1), "month-first": (1, 3)}
    dotted = all(each[2] == "." for each in found if each)
    if reading.option("dates") or dotted:
        return read(*readings[reading.option("dates", "day-first")])
    times = {name: read(*places) for name, places in readings.items()}
    unread = {name: np.isnan(each).sum() for name, each in times.items()}
    orders = [np.argsort(each, kind="stable") for each in times.values()]
    if not any(unread.values()) and (differ := orders[0] != orders[1]).any():
        raise InputError(
            "The date {date!r} could have the day or the month first, and the order of the "
            "answers depends on it. Give {cures:or}.",
            date=texts[orders[0][differ][0]],
            cures=[Option("dates", name) for name in readings],
        )
    # Later blocks of the file must be read the same way.
    best: Any = min(unread, key=lambda name: unread[name])
    reading.options["dates"] = best
    return times[best]


def _seconds(texts: list[str]) -> Floats:
    times = pd.Series(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True))
    seconds = _since_1970(times)
    if len(others := np.flatnonzero(np.isnan(seconds))):
        # The lenient parser would swap an impossible month with the day, and read GMT+1 as behind.
        lenient = [
            re.sub(r"^\d{4}-(1[3-9]|[2-9]\d).*|(GMT|UTC)(?=[+-])", "", texts[at]) for at in others
        ]
        with warnings.catch_warnings(action="ignore"):
            times = pd.Series(pd.to_datetime(lenient, format="mixed", errors="coerce", utc=True))
        seconds[others] = _since_1970(times)
    if worded := [
        at
        for at in np.flatnonzero(np.isnan(seconds))
        if re.search(r"[^\W\d]{3}.*\d{4}|\d年", texts[at])
    ]:
        from dateparser import DateDataParser  # for months in other languages; slow to load

        parser = DateDataParser(
            settings={
                "TIMEZONE": "UTC",
                "RETURN_AS_TIMEZONE_AWARE": True,
                "PARSERS": ["absolute-time"],
            }
        )
        for at in worded:
            if (time := parser.get_date_data(texts[at]).date_obj) is None:
                break
            seconds[at] = time.timestamp()
    return seconds


def _since_1970(times: "pd.Series[pd.Timestamp]") -> Floats:
    return np.array((times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), dtype=float)
