"""The times of ratings: which column holds them, and how its numbers and dates are meant."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.errors import InputError
from ratecast.etl.reading import values
from ratecast.etl.reading.dates import NUMERIC_DATE
from ratecast.etl.reading.lakes import Partition
from ratecast.etl.reading.sources import Map
from ratecast.etl.reading.table import HEAD_ROWS, Table, plain
from ratecast.etl.roles import named_like
from ratecast.progress import log

COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){1,2})?$"
TIME_OF_DAY = r"^([01]?\d|2[0-3]):[0-5]\d[\d:.]*\W?([AaPp]\.?[Mm]\.?)?$"
DAY_ALONE = r"^\w+([^\w:]+\w+){2,3}$"
SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2099; as seconds, some hours of one day in 1970
COMPACT_DAYS = (19_000_101, 20_991_231)
EARLIEST, LATEST = 1e8, 1e11  # as seconds: the years 1973 and 5138
UNLIKE = "time is counted unlike the others, which data.date_order=serial or seconds would settle: "


@dataclass(frozen=True)
class Clock:
    """How one table's times are read."""

    order: str | None = None  # as `values.as_seconds` takes it
    is_dated: bool = False  # its first times are on the calendar, so one in 1970 is a day that was read as seconds

    def read(self, cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """Seconds since 1970, and what is wrong with each, if anything is with any."""
        seconds, problems = values.as_seconds(cells, self.order), None
        if seconds.null_count:
            unread = pc.and_not(seconds.is_null(), values.are_missing(values.as_text(cells)))
            problems = values.quoting(cells, unread, "time is not a date or a number: ")
        if self.is_dated and (odd := _are_days(own := seconds.to_numpy(False)) | (own > LATEST)).any():
            unlike = values.quoting(cells, pc.and_(odd, values.as_numbers(cells, True).is_valid()), UNLIKE)
            problems = unlike if problems is None else pc.coalesce(problems, unlike)
        return seconds, problems


@dataclass(frozen=True)
class Times:
    """A column, and what its first times show."""

    table: Table
    column: int
    kind: str
    numeric_date: str | None  # one like 01/02/2024

    @classmethod
    def of(cls, table: Table, column: int) -> Times:
        later = (rows.columns[0] for rows in table.batches([column])) if _may_be_vague(table.head[column]) else ()
        given = map(_given, chain([table.head[column]], later))
        first = next((own[:HEAD_ROWS] for own in given if len(own)), pa.array([], pa.string()))
        dates = first.filter(pc.match_substring_regex(first, NUMERIC_DATE))
        return cls(table, column, _kind(first), dates[0].as_py() if len(dates) else None)


def clocks(columns: Sequence[Times], given: str | None, each: Map) -> list[Clock]:
    """One for each of an input's tables. `given` is `data.date_order`."""
    order = given or _date_order(columns, each)
    # Among files of counters, one may happen to look like days.
    if given in ("serial", "seconds") or any(own.kind == "counter" for own in columns):
        return [Clock(order)] * len(columns)
    return [Clock(order if own.kind == "dates" else own.kind, is_dated=True) for own in columns]


def with_checked_time(table: Table, roles: dict[str, int]) -> dict[str, int]:
    """The time's column was a guess. It may hold something else, or the time of day beside a column of dates."""
    at, others = roles["time"], {role: own for role, own in roles.items() if role != "time"}
    text, days = _given(table.head[at]), named_like(table, "time", list(roles.values()))
    if days and _all_match(text, TIME_OF_DAY):
        found = with_checked_time(table, others | {"time": days[0]})
        lacks_clock = "time" in found and _all_match(_given(table.head[found["time"]]), DAY_ALONE)
        return found | {"time of day": at} if lacks_clock else found
    if days and _all_match(text, r"^\d{1,4}$") and _all_match(_given(table.head[days[0]]), DAY_ALONE):  # 1430
        return with_checked_time(table, others | {"time": days[0]})
    if isinstance(table, Partition) and 0 < len(table.values.get(table.names[at]) or "") <= 2:
        return others  # the `day=31` of year=/month=/day= folders
    is_day_of_month = "month" in map(plain, table.names) and _all_match(text, r"^[0-3]?\d$")
    if is_day_of_month or len(text) - len(values.as_seconds(table.head[at]).drop_null()) > len(table.head[at]) / 2:
        if table.has_header:
            log.warning(f"Column '{table.names[at]}' of {table.name} is not read as times: it holds '{text[0]}'")
        return others
    return roles


def _given(cells: pa.Array) -> pa.Array:
    text = values.as_text(cells).drop_null()
    return text.filter(pc.invert(values.are_missing(text)))


def _may_be_vague(cells: pa.Array) -> bool:
    return not (pa.types.is_temporal(cells.type) or pa.types.is_null(cells.type))


def _all_match(text: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())


def _within(numbers: np.ndarray, ends: tuple[int, int]) -> np.ndarray:
    return (ends[0] <= numbers) & (numbers <= ends[1])


def _are_days(numbers: np.ndarray) -> np.ndarray:
    return _within(numbers, SERIAL_DAYS) | _within(numbers, COMPACT_DAYS)


def _kind(times: pa.Array) -> str:
    """Days as "compact" or "serial" numbers; "dates", written out or as seconds; or a "counter" of anything else."""
    if _all_match(times, COMPACT_DATE):
        return "compact"
    numbers = values.as_numbers(times, decimal_comma=True).drop_null().to_numpy()
    # A spreadsheet that took only some of 01/02/2024 for dates had the day and the month the wrong way round.
    is_half_read = pc.match_substring_regex(times, NUMERIC_DATE).true_count
    if len(numbers) and _within(numbers, SERIAL_DAYS).all() and not is_half_read:
        return "serial"
    small = numbers[(numbers > 0) & (numbers < EARLIEST)]
    has_dates = len(numbers) < len(times) or (numbers >= EARLIEST).any()
    return "dates" if not len(times) or (has_dates and _are_days(small).all()) else "counter"


def _date_order(columns: Sequence[Times], each: Map) -> str | None:
    dated = next((own for own in columns if own.numeric_date), None)
    if dated is None:
        return None
    is_open = False
    for orders in each(_possible_orders, list(columns)):
        if orders == {"year-first"}:  # likely, but nothing proves it
            raise InputError(
                f"The dates in {dated.table.name}, such as '{dated.numeric_date}', may start with the year. "
                "Say with --set data.date_order=year-first, day-first or month-first."
            )
        if orders is not None and len(orders) == 1:
            return orders.pop()
        is_open |= orders is not None
    if not is_open:
        return None
    raise InputError(
        f"The dates in {dated.table.name}, such as '{dated.numeric_date}', do not show whether the day or the month "
        "is first. Say which with --set data.date_order=day-first or month-first."
    )


def _possible_orders(times: Times) -> set[str] | None:
    """Read on, if the first rows leave it open, until a day above 12 shows the order."""
    possible = None
    for rows in times.table.batches([times.column]):
        orders = values.date_orders(rows.columns[0])
        possible = possible if orders is None else orders
        if orders is not None and len(orders) == 1:
            break
    return possible
