"""JSON Lines: one object a line."""

import io
import json
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from ratecast.errors import InputError
from ratecast.etl.reading.decoding import BLOCK, decide_encoding, open_text, whole_lines
from ratecast.etl.reading.streams import Stream
from ratecast.etl.reading.table import HEAD_ROWS, MAX_COLUMNS, Rows, Table


class JsonLinesFile(Table):
    def __init__(self, file: Stream, encoding: str | None) -> None:
        self.file, self.name = file, str(file)
        self.encoding = decide_encoding(file, encoding)
        self.form = f"JSON Lines, {self.encoding}"
        with open_text(file, self.encoding) as stream:
            lines = [line for line in self._lines(stream)[:HEAD_ROWS] if line.strip()]
        records = [record for record in map(_record, lines) if record is not None]
        self.names = list(dict.fromkeys(key for record in records for key in record))
        if not self.names or len(self.names) > MAX_COLUMNS:
            raise InputError(f"{file} is not JSON Lines: it needs one object a line, of up to {MAX_COLUMNS:,} keys.")
        self.head = [_column(records, name) for name in self.names]

    def batches(self, columns: list[int]) -> Iterator[Rows]:
        names, first = [self.names[at] for at in columns], 1
        with open_text(self.file, self.encoding) as stream:
            while lines := self._lines(stream):
                numbers = np.arange(first, first + len(lines))
                first += len(lines)
                yield _regular_rows(lines, names, numbers) or _any_rows(lines, names, numbers)

    def _lines(self, stream: TextIO) -> list[str]:
        return io.StringIO(whole_lines(stream, BLOCK, self.file), newline="").readlines()


def _regular_rows(lines: list[str], names: list[str], numbers: np.ndarray) -> Rows | None:
    """Arrow's parser is many times faster, where each key keeps one simple type and that loses nothing."""
    content = "".join(lines).encode()
    try:
        # Left to infer, it would build a column for every key of every line, however many or deep.
        first = [json.loads(line) for line in lines[:100]]
        schema = pa.schema([(name, _simple_type({type(record.get(name)) for record in first})) for name in names])
        table = pyarrow.json.read_json(
            pa.BufferReader(content),
            pyarrow.json.ReadOptions(block_size=len(content) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
    except pa.ArrowException, ValueError, RecursionError, AttributeError:
        return None
    columns = [table.column(name).combine_chunks() for name in names]
    if any(pa.types.is_floating(own.type) and (pc.max(pc.abs(own)).as_py() or 0) >= 1e9 for own in columns):
        return None
    return Rows([column.cast(pa.string()) for column in columns], numbers) if len(table) == len(lines) else None


def _simple_type(found: set[type]) -> pa.DataType:
    return pa.float64() if float in found else pa.int64() if int in found else pa.string()


def _any_rows(lines: list[str], names: list[str], numbers: np.ndarray) -> Rows:
    parsed = [_record(line) for line in lines if line.strip()]
    problems = pa.array([None if record is not None else "not a JSON object" for record in parsed], pa.string())
    records = [record or {} for record in parsed]
    filled = np.array([bool(line.strip()) for line in lines])
    return Rows([_column(records, name) for name in names], numbers[filled], problems)


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line, parse_int=str)
    except ValueError, RecursionError:
        return None
    return record if isinstance(record, dict) else None


def _column(records: list[dict[str, Any]], name: str) -> pa.Array:
    return pa.array([_text(record.get(name)) for record in records], pa.string())


def _text(value: Any) -> str | None:
    if isinstance(value, list):
        return "|".join(str(part) for part in value if part is not None)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # JSON can spell half a character; Arrow cannot
    return None if value is None else json.dumps(value)
