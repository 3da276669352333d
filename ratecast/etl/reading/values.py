"""Cells as ids, numbers and times. A cell that is blank, or is not what it should be, becomes null."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.errors import InputError
from ratecast.etl.reading.dates import NUMERIC_DATE, written_seconds

PADDING = " \t\r\n\xa0"
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
DECIMAL_COMMA = r"^([+-]?\d*),(\d{1,2}|\d{4,}|\d+[eE][+-]\d+)$"  # not 1,234, which may be a thousand
BILLIONS = r"^(?:(\d{1,3})\D)?(\d{3})\D(\d{3})\D(\d{3})$"
SERIAL_1970 = 25569.0
MISSING = ["na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-", "?"]  # as programs write a blank


def is_text(column: pa.Array) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def all_bytes_within(text: pa.Array, low: str, high: str) -> bool:
    """A look at a string array's bytes, many times faster than any test of its values."""
    if not isinstance(text, pa.StringArray) or not len(text):
        return False
    _, offsets, content = text.buffers()
    start, stop = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)[[0, -1]]
    found = np.frombuffer(content or b"", np.uint8, stop - start, start)
    return bool(found.min(initial=255) >= ord(low) and found.max(initial=0) <= ord(high))


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed text; lists are joined by `|`, and whole floats have no fraction."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = column.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
        digits = pc.if_else(whole, column, None).cast(pa.int64()).cast(pa.string())
        return pc.if_else(pc.is_nan(column), None, pc.coalesce(digits, column.cast(pa.string())))
    if pa.types.is_integer(column.type):
        return column.cast(pa.string())
    try:
        if pa.types.is_nested(column.type):
            column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
        text = column.cast(pa.string())
        text = text if all_bytes_within(text, "!", "~") else pc.utf8_trim(text, PADDING)
    except pa.ArrowException:  # structs, UUIDs and the like
        text = pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    blank = pc.equal(pc.binary_length(text), 0)
    return pc.if_else(blank, None, text) if blank.true_count else text


def are_missing(text: pa.Array) -> pa.Array:
    return pc.is_in(pc.utf8_lower(text), pa.array(MISSING))


def quoting(cells: pa.Array, wrong: pa.Array, reason: str) -> pa.Array:
    """The reason and the cell's text where it is wrong and not blank, and null elsewhere."""
    shown = pc.utf8_slice_codeunits(pc.if_else(wrong, as_text(cells), None), 0, 200)
    return pc.binary_join_element_wise(reason, shown, "")


def as_ids(column: pa.Array, where: str) -> pa.Array:
    if pa.types.is_floating(column.type):
        exact_below = 2.0 ** (53 if column.type == pa.float64() else 24)
        if (pc.max(pc.abs(column.cast(pa.float64()))).as_py() or 0) >= exact_below:
            raise InputError(f"The ids in {where} are floats, too large to be exact. Store them as text or integers.")
    return as_text(column)


def as_numbers(column: pa.Array, decimal_comma: bool = False) -> pa.Array:
    """Finite float64s."""
    if not is_text(column) and (pa.types.is_temporal(column.type) or pa.types.is_nested(column.type)):
        return pa.nulls(len(column), pa.float64())
    try:
        numbers = column.cast(pa.float64(), safe=False)
    except pa.ArrowException:
        text = pc.replace_substring(as_text(column), "−", "-")
        if decimal_comma:
            text = pc.replace_substring_regex(text, DECIMAL_COMMA, r"\1.\2")
        numbers = pc.if_else(pc.match_substring_regex(text, NUMBER), text, None).cast(pa.float64())
    finite = pc.is_finite(numbers)
    return pc.if_else(finite, numbers, None) if finite.false_count else numbers


def as_seconds(column: pa.Array, date_order: str | None = None) -> pa.Array:
    """Seconds since 1970, from dates or from counts of seconds down to nanoseconds. No zone means UTC.

    `date_order` is "day-first" or "month-first" for 01/02/2024, "year-first" for 24-02-01, "compact" for 20240201
    or 202402011011, or "serial" for a spreadsheet's count of days.
    """
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _seconds(column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False))
    if date_order == "compact":
        return _seconds(pc.strptime(pc.utf8_rpad(as_text(column), 14, "0"), "%Y%m%d%H%M%S", "us", error_is_null=True))
    text = as_text(column) if is_text(column) else None
    if text is not None and pc.match_substring_regex(text[:1], r"^\d{4}-").true_count:
        for zone in (None, "UTC"):
            with suppress(pa.ArrowException):
                return _seconds(text.cast(pa.timestamp("us", zone)))
    if text is not None and _all_have_clocks(text):  # so none is a number
        return written_seconds(text, date_order)
    seconds = as_numbers(column, decimal_comma=True)
    if seconds.null_count and text is not None:  # 1,700,000,000
        seconds = pc.coalesce(seconds, as_numbers(pc.replace_substring_regex(text, BILLIONS, r"\1\2\3\4")))
    if date_order == "serial":
        seconds = pc.round(pc.multiply(pc.subtract(seconds, SERIAL_1970), 86400.0))
    for _ in range(0 if date_order == "serial" else 3):  # as seconds, 1e11 would be the year 5138
        finer = pc.greater(pc.abs(seconds), 1e11)
        if not finer.true_count:
            break
        seconds = pc.if_else(finer, pc.divide(seconds, 1000.0), seconds)
    if seconds.null_count and text is not None:
        rest = pc.if_else(seconds.is_null(), text, None)
        seconds = pc.coalesce(seconds, written_seconds(rest, date_order))
    return seconds


def date_orders(column: pa.Array) -> set[str] | None:
    """The orders that fit every date such as 01/02/2024 in the column; None if it has no such date."""
    parts = pc.extract_regex(as_text(column), NUMERIC_DATE).drop_null()
    first, second, third = (own.cast(pa.int32()) for own in parts.flatten())
    if not pc.not_equal(first, second).true_count:
        return None
    # 24-02-01: a last number that could be a day, and varies more than the first does, may be no year.
    thirds = set(pc.unique(third).to_pylist())
    if thirds <= set(range(1, 32)) and len(thirds) > max(len(pc.unique(first)), 2) and pc.max(second).as_py() <= 12:
        return {"year-first"}
    months = {"month-first": first, "day-first": second}
    return {order for order, month in months.items() if pc.max(month).as_py() <= 12}


def _all_have_clocks(text: pa.Array) -> bool:
    return not any(pc.match_substring(part, ":").false_count for part in (text[:16], text))


def _seconds(timestamps: pa.Array) -> pa.Array:
    return pc.divide(timestamps.cast(pa.int64()).cast(pa.float64(), safe=False), 1e6)
