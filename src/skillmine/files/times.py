"""Times, read only to put answers in order."""

import re
import warnings

import numpy as np
import pandas as pd

from skillmine.core.arrays import Floats
from skillmine.core.errors import InputError
from skillmine.core.words import quoted
from skillmine.files.cells import is_blank, number
from skillmine.files.reading import Reading
from skillmine.files.table import Table

_MONTHS = {
    "Jan": "januar|jänner|janvier|enero|janeiro|januari|gennaio",
    "Feb": "februar|février|febrero|fevereiro|februari|febbraio",
    "Mar": "märz|mars|marzo|março|maart",
    "Apr": "avril|abril|aprile",
    "May": "mai|mayo|maio|mei|maggio",
    "Jun": "juni|juin|junio|junho|giugno",
    "Jul": "juli|juillet|julio|julho|luglio",
    "Aug": "août|agosto|augustus",
    "Sep": "septembre|septiembre|setembro|settembre",
    "Oct": "oktober|octobre|octubre|outubro|ottobre",
    "Nov": "novembre|noviembre|novembro",
    "Dec": "dezember|décembre|diciembre|dezembro|dicembre",
}
_ENGLISH = {name: month for month, names in _MONTHS.items() for name in names.split("|")}
_ENGLISH["de"] = ""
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
            f"{table.place(row, columns[0])}, which cannot be read as a time like the others. "
            "Write times as 2026-03-02 14:30."
        )
    return times[position]


def _parsed(texts: list[str], reading: Reading) -> Floats:
    sample = texts[:20]
    if 2 * np.isfinite([number(text) for text in sample]).sum() > len(sample):
        numbers = pd.Series(texts, dtype=object).str.replace(",", ".")
        values = np.asarray(pd.to_numeric(numbers, errors="coerce"), dtype=float)
        # Seconds or milliseconds since 1970, if that puts them between 1995 and 2065.
        units = (unit for unit in (1, 1e-3) if 8e8 < np.nanmedian(values) * unit < 3e9)
        reading.seconds_per_turn = next(units, 0)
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
    if reading.dates or dotted:
        return read(*readings[reading.dates or "day-first"])
    times = {name: read(*places) for name, places in readings.items()}
    unread = {name: np.isnan(each).sum() for name, each in times.items()}
    orders = [np.argsort(each, kind="stable") for each in times.values()]
    if not any(unread.values()) and (differ := orders[0] != orders[1]).any():
        raise InputError(
            f"The date {quoted(texts[orders[0][differ][0]])} could have the day or the month "
            "first, and the order of the answers depends on it. Give --dates day-first or "
            "--dates month-first."
        )
    # Later blocks of the file must be read the same way.
    reading.dates = min(unread, key=lambda name: unread[name])
    return times[reading.dates]


def _seconds(texts: list[str]) -> Floats:
    times = pd.Series(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True))
    seconds = _since_1970(times)
    if len(others := np.flatnonzero(np.isnan(seconds))):
        english = [_in_english(texts[each]) for each in others]
        with warnings.catch_warnings(action="ignore"):
            times = pd.Series(pd.to_datetime(english, format="mixed", errors="coerce", utc=True))
        seconds[others] = _since_1970(times)
    return seconds


def _since_1970(times: "pd.Series[pd.Timestamp]") -> Floats:
    return np.array((times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), dtype=float)


def _in_english(text: str) -> str:
    if re.match(r"\d{4}-(1[3-9]|[2-9]\d)", text):
        return ""  # the lenient parser would swap the day and the month
    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)  # it also reads GMT+1 as an hour behind
    return re.sub(r"[^\W\d]+", lambda word: _ENGLISH.get(word[0].lower(), word[0]), text)
