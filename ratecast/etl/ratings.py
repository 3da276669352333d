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
from ratecast.etl.reading.delimited import DelimitedFile
from ratecast.etl.reading.ids import IdColumn
from ratecast.etl.reading.sources import Map, examine_tables
from ratecast.etl.reading.table import HEAD_ROWS, TOTALS, Rows, Table, plain
from ratecast.etl.roles import assign_roles, check_same_order, describe, header_names, is_other_header
from ratecast.etl.times import Clock, Times, clocks, with_checked_time
from ratecast.progress import log

ROW_BITS = 40  # a position is the source's number, then the row's
NUMBERED_ROWS = 50  # in fewer, users 1, 2, 3 may each have one rating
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
    clock: Clock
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
        if rating.null_count:
            if isinstance(self.table, DelimitedFile):
                self._check_headers(cells, rating.is_null(), rows.numbers)
            unread = values.quoting(cells["rating"], rating.is_null(), "rating is not a finite number: ")
            problem = pc.coalesce(problem, unread)
        time = pa.nulls(count, pa.float64())
        if "time" in cells:
            time, unread = self.clock.read(cells["time"])
            problem = problem if unread is None else pc.coalesce(problem, unread)
        user, item = (self.ids.get(role, IdColumn(self.table.name)).read(cells[role]) for role in ("user", "item"))
        if isinstance(self.table, DelimitedFile) and _ends_in_totals(user, item, rating):
            problem = pa.concat_arrays([problem[:-1], pa.array(["a row of totals"])])
        position = rows.numbers + (number << ROW_BITS)
        held, unrated = pa.repeat(self.held, count), pa.repeat(False, count)
        if self.unrated is not None:  # as float32, which a stored rating is
            stands_for_none = pa.scalar(self.unrated, pa.float32())
            unrated = pc.equal(rating.cast(pa.float32(), safe=False), stands_for_none).fill_null(False)
        return pa.record_batch([user, item, rating, time, held, unrated, position, problem], SCHEMA)

    def _check_headers(self, cells: Mapping[str, pa.Array], unread: pa.Array, numbers: np.ndarray) -> None:
        """Where exports were joined into one file, a later header is just a bad row, unless its order differs."""
        texts = {role: values.as_text(cells[role].filter(unread)) for role in ("user", "item", "rating")}
        for row in pa.table(texts | {"row": numbers[unread.to_numpy(False)]}).drop_null()[:HEAD_ROWS].to_pylist():
            if is_other_header(self.table, self.roles, {role: row[role] for role in texts}):
                raise InputError(
                    f"Row {row['row']:,} of {self.table.name} is another header, with the columns in another order. "
                    "Save each part as a file of its own, and give their folder."
                )


@dataclass(frozen=True)
class _Examined:
    """What a table's first rows show. Those of a thousand files would be a million ratings on Spark's driver."""

    table: Table
    roles: dict[str, int]
    ids: dict[str, IdColumn]
    times: Times | None


def open_ratings(source: Any, data: Data, held: bool = False, each: Map = map) -> list[RatingsSource]:
    given, what = data.columns.model_dump(), "test ratings" if held else "ratings"
    found = examine_tables(source, what, data.encoding, header_names(given), partial(_examine, data), each)
    check_same_order([(own.table, own.roles) for own in found])
    timed = clocks([own.times for own in found if own.times], data.date_order, each)
    more = f", and {len(found) - 1:,} more files" if found[1:] else ""
    log.info(describe(found[0].table, found[0].roles, found[0].ids) + more)
    if any(clock.order == "serial" for clock in timed):
        log.info("  Its times are read as a spreadsheet's days; if they are not, pass --set data.date_order=seconds")
    clock = iter(timed)
    return [
        RatingsSource(own.table, own.roles, next(clock) if own.times else Clock(), held, data.unrated, own.ids)
        for own in found
    ]


def open_seen(source: Any, data: Data, each: Map = map) -> list[RatingsSource]:
    """Interactions without a rating. What `--columns` says of the ratings holds here too, where it fits."""
    given = data.columns.model_dump(include={"user", "item"})
    found = examine_tables(source, "seen items", data.encoding, header_names(given), partial(_seen, data), each)
    check_same_order([(own.table, own.roles) for own in found])
    log.info(describe(found[0].table, found[0].roles, found[0].ids))
    return found


def _seen(data: Data, table: Table) -> RatingsSource:
    names, given = set(map(plain, table.names)), data.columns.model_dump(include={"user", "item"})
    fitting = {role: name for role, name in given.items() if name and plain(name) in names}
    roles = assign_roles(table, ("user", "item"), fitting)
    ids, table.head = _ids(table, roles, data), []
    return RatingsSource(table, roles, Clock(), False, 0, ids)


def _ids(table: Table, roles: dict[str, int], data: Data) -> dict[str, IdColumn]:
    return {role: IdColumn.of(table, roles[role], data.exact_ids) for role in ("user", "item")}


def _examine(data: Data, table: Table) -> _Examined:
    roles = _roles(table, data.columns.model_dump())
    times = Times.of(table, roles["time"]) if "time" in roles else None
    ids, table.head = _ids(table, roles, data), []
    return _Examined(table, roles, ids, times)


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
    return with_checked_time(table, roles) if "time" in roles and not given["time"] else roles


def _check_order(table: Table, roles: dict[str, int]) -> None:
    """Row numbers in front, or the time before the rating, would shift every role without a bad row."""
    rating, time = (pc.max(values.as_numbers(table.head[roles[role]], True)).as_py() for role in ("rating", "time"))
    first = values.as_numbers(table.head[0]).to_numpy(False)
    is_numbered = len(first) >= NUMBERED_ROWS and (np.diff(first) == 1).all()
    if ((rating or 0) > 100 or is_numbered) and 0 < (time or 0) <= 10:
        raise InputError(
            f"{table.name} has no header, and its column {roles['time'] + 1} looks more like ratings than column "
            f"{roles['rating'] + 1} does. Give the positions, as in --columns user=1,item=2,rating={roles['time'] + 1}."
        )


def _ends_in_totals(user: pa.Array, item: pa.Array, rating: pa.Array) -> bool:
    """A spreadsheet's sum would pass for one huge rating, and stretch the scale."""
    is_labelled = any(plain(label or "") in TOTALS for ids in (user, item) for label in ids[-1:].to_pylist())
    return is_labelled and abs(rating[-1].as_py() or 0) > (pc.max(pc.abs(rating[:-1])).as_py() or 0)
