"""Dates that are written out, such as `5 Jan 2024 10:11:12` and `01/02/2024 10:11 PM`."""

import re
import warnings
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# A weekday or the time of day may come first.
NUMERIC_DATE = (
    r"^(?:[A-Za-z,]+ |\d+:[\d:]+,? )?(?P<first>\d{1,2})[/.-] ?(?P<second>\d{1,2})[/.-] ?(?P<third>\d{4}|\d{2})\b"
)
CLOCK = (
    r"^(?P<before>|[^:]*[ T,])(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r"(?:[ \x{202f}]?(?P<half>[AaPp])\.?[Mm]\.?)?(?P<after>|[ Z+-].*)$"
)
MONTH_AT = {"month-first": "first", "day-first": "second", "year-first": "second"}
ZONE_HOURS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
ZONE_HOURS |= {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}


def written_seconds(text: pa.Array, order: str | None) -> pa.Array:
    """Seconds since 1970, or null. dateutil takes 30 µs a date, so it gets each day once, without the time of day."""
    parts = pc.extract_regex(text, CLOCK)
    before, hour, minute, second, half, after = parts.flatten()
    days = pc.coalesce(pc.binary_join_element_wise(before, "00:00", after, ""), text).dictionary_encode()
    midnights = pa.array([_parse(day, order) for day in days.dictionary.to_pylist()], pa.float64())
    hours, minutes, seconds = (
        pc.utf8_lpad(own.fill_null(""), 1, "0").cast(pa.float64()).to_numpy() for own in (hour, minute, second)
    )
    is_am, is_pm = (pc.is_in(half, pa.array(list(letters))).to_numpy(False) for letters in ("Aa", "Pp"))
    hours = np.where(is_am | is_pm, hours % 12 + 12 * is_pm, hours)
    return pc.add(midnights.take(days.indices), 3600 * hours + 60 * minutes + seconds)


@lru_cache(1 << 16)
def _parse(text: str, order: str | None) -> float | None:
    from dateutil import parser

    # dateutil makes a date of "3", "May" or "10:11:12".
    if len(text) > 100 or not re.search(r"\d{4}|\d+[^\w:]+\w+[^\w:]+\d\d", text):
        return None
    # It reads GMT+1 as POSIX does, an hour west; browsers and Google Forms mean east.
    text = re.sub(r"(?:GMT|UTC)([+-][\d:]+)( \(.*\))?$", r"\1", text)
    numeric = re.match(NUMERIC_DATE, text)
    with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        day_first = order == "day-first" and not text[:4].isdigit()
        moment = parser.parse(
            text, default=datetime(1970, 1, 1), dayfirst=day_first, yearfirst=order == "year-first", tzinfos=_offset
        )
        if numeric and order in MONTH_AT and moment.month != int(numeric[MONTH_AT[order]]):
            return None  # it swaps the day and the month where the order does not fit
        return moment.timestamp()
    return None


def _offset(zone: str | None, seconds: int | None) -> int:
    """Left to itself, dateutil knows only the names of this machine's zone."""
    return 3600 * ZONE_HOURS.get(zone or "", 0) if seconds is None else seconds
