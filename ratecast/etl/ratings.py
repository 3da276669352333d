"""A ratings table as typed batches, ready for the SQL. Every engine reads text through this."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.config import Data
from ratecast.errors import InputError
from ratecast.etl.reading import values
from ratecast.etl.reading.dates import NUMERIC_DATE
from ratecast.etl.reading.delimited import DelimitedFile
from ratecast.etl.reading.ids import IdColumn
from ratecast.etl.reading.lakes import Partition
from ratecast.etl.reading.sources import Map, examine_tables
from ratecast.etl.reading.table import TOTALS, Rows, Table, plain
from ratecast.etl.roles import assign_roles, describe, header_names, named_like
from ratecast.progress import log

ROW_BITS = 40  # a position is the source's number, then the row's
COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d([0-5]\d){1,2})?$"
TIME_OF_DAY = r"^([01]?\d|2[0-3]):[0-5]\d[\d:.]*\W?([AaPp]\.?[Mm]\.?)?$"
DAY_ALONE = r"^\w+([^\w:]+\w+){2,3}$"
SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2099; as seconds, some hours of one day in 1970
SCHEMA = pa.schema(
    {
        "user_id": pa.string(),
        "item_id": pa.string(),
        "rating": pa.float64(),
        "time": pa.float64(),
        "held": pa.bool_(),  # from the test file
        "unrated": pa.bool_(),  # seen, not rated
        "position": pa.int64(),
        "problem": pa.string(),  # what the reader found wrong with the row
    }
)


@dataclass(frozen=True)
class RatingsSource:
    table: Table
    roles: dict[str, int]
    date_order: str | None
    held: bool
    unrated: float | None = None  # the rating that stands for none; every row has it if no column holds ratings
    ids: Mapping[str, IdColumn] = field(default_factory=dict)  # by role

    def batches(self, number: int) -> Iterator[pa.RecordBatch]:
        """`number` is this source's place in the input."""
        return (self.typed(rows, number) for rows in self.rows())

    def rows(self) -> Iterator[Rows]:
        return map(self.with_time_of_day, self.table.batches(list(self.roles.values())))

    def with_time_of_day(self, rows: Rows) -> Rows:
        """Where the date and the time of day are two columns, the first gets both."""
        if "time of day" not in self.roles:
            return rows
        cells = dict(zip(self.roles, rows.columns, strict=True))
        day, clock = values.as_text(cells["time"]), values.as_text(cells["time of day"])
        cells["time"] = pc.coalesce(pc.binary_join_element_wise(day, clock, " "), day)
        return replace(rows, columns=list(cells.values()))

    def typed(self, rows: Rows, number: int) -> pa.RecordBatch:
        cells = dict(zip(self.roles, rows.columns, strict=True))
        count = len(rows.numbers)
        if "rating" not in cells:
            cells["rating"] = pa.array(np.full(count, self.unrated))
        rating = values.as_numbers(cells["rating"], self.table.decimal_comma)
        problem = pa.nulls(count, pa.string()) if rows.problems is None else rows.problems
        problem = _note_unread(problem, cells["rating"], rating, "rating is not a finite number: ")
        time = pa.nulls(count, pa.float64())
        if "time" in cells:
            time = values.as_seconds(cells["time"], self.date_order)
            problem = _note_unread(problem, cells["time"], time, "time is not a date or a number: ")
        user, item = (self.ids.get(role, IdColumn(self.table.name)).read(cells[role]) for role in ("user", "item"))
        if isinstance(self.table, DelimitedFile) and _ends_in_totals(user, item, rating):
            problem = pa.concat_arrays([problem[:-1], pa.array(["a row of totals"])])
        position = rows.numbers + (number << ROW_BITS)
        held, unrated = pa.repeat(self.held, count), pa.repeat(False, count)
        if self.unrated is not None:  # as float32, which a stored rating is
            stands_for_none = pa.scalar(self.unrated, pa.float32())
            unrated = pc.equal(rating.cast(pa.float32(), safe=False), stands_for_none).fill_null(False)
        return pa.record_batch([user, item, rating, time, held, unrated, position, problem], SCHEMA)


@dataclass(frozen=True)
class _Examined:
    """What a table's first rows show. Those of a thousand files would be a million ratings on Spark's driver."""

    table: Table
    roles: dict[str, int]
    ids: dict[str, IdColumn]
    count: str | None  # what its times count, if they are numbers: "compact", "serial" or "seconds"
    numeric_date: str | None  # one like 01/02/2024


def open_ratings(source: Any, data: Data, held: bool = False, each: Map = map) -> list[RatingsSource]:
    given, what = data.columns.model_dump(), "test ratings" if held else "ratings"
    found = examine_tables(source, what, data.encoding, header_names(given), partial(_examine, data), each)
    order = data.date_order or _date_order([own for own in found if "time" in own.roles], each)
    more = f", and {len(found) - 1:,} more files" if found[1:] else ""
    log.info(describe(found[0].table, found[0].roles, found[0].ids) + more)
    if order == "serial":
        log.info("  Its times are read as a spreadsheet's days; if they are not, pass --set data.date_order=seconds")
    return [RatingsSource(own.table, own.roles, order, held, data.unrated, own.ids) for own in found]


def open_seen(source: Any, data: Data, each: Map = map) -> list[RatingsSource]:
    """Interactions without a rating. What `--columns` says of the ratings holds here too, where it fits."""
    given = data.columns.model_dump(include={"user", "item"})
    found = examine_tables(source, "seen items", data.encoding, header_names(given), partial(_seen, data), each)
    log.info(describe(found[0].table, found[0].roles, found[0].ids))
    return found


def as_trained(data: Data, model: Mapping[str, Any]) -> Data:
    """The settings for reading more ratings: what stood for "not rated" in training still does. `model`: a manifest."""
    stored = model["dataset"]["config"]["data"]["unrated"]
    return data if data.unrated is not None else data.model_copy(update={"unrated": stored})


def _seen(data: Data, table: Table) -> RatingsSource:
    names, given = set(map(plain, table.names)), data.columns.model_dump(include={"user", "item"})
    fitting = {role: name for role, name in given.items() if name and plain(name) in names}
    roles = assign_roles(table, ("user", "item"), fitting)
    ids, table.head = _ids(table, roles, data), []
    return RatingsSource(table, roles, None, False, 0, ids)


def _ids(table: Table, roles: dict[str, int], data: Data) -> dict[str, IdColumn]:
    return {role: IdColumn.of(table, roles[role], data.exact_ids) for role in ("user", "item")}


def _examine(data: Data, table: Table) -> _Examined:
    roles = _roles(table, data.columns.model_dump())
    times = values.as_text(table.head[roles["time"]] if "time" in roles else pa.nulls(0)).drop_null()
    dates = times.filter(pc.match_substring_regex(times, NUMERIC_DATE))
    ids, table.head = _ids(table, roles, data), []
    return _Examined(table, roles, ids, _count(times), dates[0].as_py() if len(dates) else None)


def _count(times: pa.Array) -> str | None:
    if not len(times):
        return None
    if _all_match(times, COMPACT_DATE):
        return "compact"
    low, high = pc.min_max(values.as_numbers(times, decimal_comma=True)).as_py().values()
    return "serial" if low is not None and SERIAL_DAYS[0] <= low <= high <= SERIAL_DAYS[1] else "seconds"


def _roles(table: Table, given: dict[str, str | None]) -> dict[str, int]:
    is_wide = not table.has_header and any(len(values.as_text(extra).drop_null()) for extra in table.head[4:])
    if is_wide and not given["rating"]:
        raise InputError(
            f"{table.name} has {len(table.names)} columns and no header. It needs one row per rating, not a users × "
            "items grid; say which columns hold them with --columns user=1,item=2,rating=3."
        )
    roles = assign_roles(table, ("user", "item", "rating"), given, optional=("time",))
    if not table.has_header and not given["rating"] and "time" in roles:
        _check_order(table, roles)
    return _checked_time(table, roles) if "time" in roles and not given["time"] else roles


def _check_order(table: Table, roles: dict[str, int]) -> None:
    """Row numbers in front, or the time before the rating, would shift every role without a bad row."""
    rating, time = (pc.max(values.as_numbers(table.head[roles[role]], True)).as_py() for role in ("rating", "time"))
    if (rating or 0) > 100 and 0 < (time or 0) <= 10:
        raise InputError(
            f"{table.name} has no header, and its column {roles['time'] + 1} looks more like ratings than column "
            f"{roles['rating'] + 1} does. Give the positions, as in --columns user=1,item=2,rating={roles['time'] + 1}."
        )


def _checked_time(table: Table, roles: dict[str, int]) -> dict[str, int]:
    """The time's column was a guess. It may hold something else, or the time of day beside a column of dates."""
    at, others = roles["time"], {role: own for role, own in roles.items() if role != "time"}
    text = values.as_text(table.head[at]).drop_null()
    if _all_match(text, TIME_OF_DAY) and (days := named_like(table, "time", list(roles.values()))):
        found = _checked_time(table, others | {"time": days[0]})
        lacks_clock = "time" in found and _all_match(values.as_text(table.head[found["time"]]), DAY_ALONE)
        return found | {"time of day": at} if lacks_clock else found
    if len(text) - len(values.as_seconds(table.head[at]).drop_null()) > len(table.head[at]) / 2:
        if table.has_header:
            log.warning(f"Column '{table.names[at]}' of {table.name} is not read as times: it holds '{text[0]}'")
        return others
    if isinstance(table, Partition) and 0 < len(table.values.get(table.names[at]) or "") <= 2:
        return others  # the `day=31` of year=/month=/day= folders
    return roles


def _all_match(text: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(text, pattern)).as_py())


def _date_order(timed: list[_Examined], each: Map) -> str | None:
    if len(counts := {own.count for own in timed} - {None}) == 1 and counts != {"seconds"}:
        return counts.pop()
    dated = next((own for own in timed if own.numeric_date), None)
    if dated is None:
        return None
    is_open = False
    for orders in each(_possible_orders, timed):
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


def _possible_orders(examined: _Examined) -> set[str] | None:
    """Read on, if the first rows leave it open, until a day above 12 shows the order."""
    possible = None
    for rows in examined.table.batches([examined.roles["time"]]):
        orders = values.date_orders(rows.columns[0])
        possible = possible if orders is None else orders
        if orders is not None and len(orders) == 1:
            break
    return possible


def _ends_in_totals(user: pa.Array, item: pa.Array, rating: pa.Array) -> bool:
    """A spreadsheet's sum would pass for one huge rating, and stretch the scale."""
    is_labelled = any(plain(label or "") in TOTALS for ids in (user, item) for label in ids[-1:].to_pylist())
    return is_labelled and abs(rating[-1].as_py() or 0) > (pc.max(pc.abs(rating[:-1])).as_py() or 0)


def _note_unread(problem: pa.Array, cells: pa.Array, parsed: pa.Array, reason: str) -> pa.Array:
    if not parsed.null_count:
        return problem
    unread = pc.utf8_slice_codeunits(pc.if_else(parsed.is_null(), values.as_text(cells), None), 0, 200)
    return pc.coalesce(problem, pc.binary_join_element_wise(reason, unread, ""))
