"""Tables whose columns already have types: Parquet files, and frames in memory."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ratecast.errors import InputError
from ratecast.etl.reading.decoding import BLOCK
from ratecast.etl.reading.parts import Divisible
from ratecast.etl.reading.streams import Stream
from ratecast.etl.reading.table import BATCH_ROWS, HEAD_ROWS, Rows, Table

PART_ROWS = 1 << 20


class ParquetFile(Divisible):
    form = "Parquet"

    def __init__(self, file: Stream, is_bare: bool) -> None:
        """A bare file starts as Parquet does, whatever its name: pandas' `x.parquet.gz` is compressed only inside."""
        self.file, self.name = file, str(file)
        self.is_bare, self.is_packed = is_bare, bool(file.member or (file.compression and not is_bare))
        with self._open() as parquet:
            self.names = parquet.schema_arrow.names
            empty = pa.RecordBatch.from_pylist([], parquet.schema_arrow)
            self.head = next(parquet.iter_batches(HEAD_ROWS), empty).columns
            sizes = [parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups)]
        self.groups, self.starts = range(len(sizes)), np.cumsum([0, *sizes])

    def batches(self, columns: list[int]) -> Iterator[Rows]:
        names = [self.names[at] for at in columns]
        with self._open() as parquet:
            found = parquet.iter_batches(BATCH_ROWS, self.groups, names)
            yield from numbered((batch.select(names) for batch in found), self.starts[self.groups.start] + 1)

    def divide(self) -> list[Table]:
        """Runs of whole row groups."""
        if self.is_packed:  # each part would unpack the whole
            return [self]
        parts: list[Table] = []
        for _, run in groupby(self.groups, lambda group: self.starts[group] // PART_ROWS):
            part, groups = copy(self), list(run)
            part.groups = range(groups[0], groups[-1] + 1)
            parts.append(part)
        return parts

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            with ExitStack() as stack:
                stream = stack.enter_context(self.file.file.open())
                if self.is_packed:  # Parquet is read from its end, which a compressed stream cannot do
                    packed = stack.enter_context(self.file.open(decompress=not self.is_bare))
                    stream = stack.enter_context(tempfile.TemporaryFile())
                    shutil.copyfileobj(packed, stream, BLOCK)
                yield pq.ParquetFile(stream)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.file} is not a readable Parquet file: {error}") from None


class Frame(Table):
    """An Arrow table, a pandas DataFrame, or anything else that `pyarrow.table` takes."""

    form = "in memory"

    def __init__(self, frame: Any, name: str) -> None:
        self.name = name
        frame = frame.toArrow() if is_spark_frame(frame) else frame
        try:
            self.table = _from_pandas(frame) if hasattr(frame, "iloc") else pa.table(frame)
        except (pa.ArrowException, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"Cannot read {name}: give a path, a pandas DataFrame or an Arrow table ({error})."
            ) from None
        self.names = self.table.column_names
        self.has_header = self.names != [str(at) for at in range(len(self.names))]
        self.head = [column.combine_chunks() for column in self.table.slice(0, HEAD_ROWS).columns]

    def batches(self, columns: list[int]) -> Iterator[Rows]:
        return numbered(self.table.select(columns).to_batches(BATCH_ROWS))


def is_spark_frame(source: Any) -> bool:
    return type(source).__module__.startswith("pyspark.sql.")


def _from_pandas(frame: Any) -> pa.Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for _, column in frame.items():
        try:
            columns.append(pa.array(column, from_pandas=True))
        except pa.ArrowException, OverflowError:  # an object column that mixes numbers and text
            columns.append(pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True))
    return pa.table(columns, names=[str(name) for name in frame.columns])


def numbered(batches: Iterable[pa.RecordBatch], first: int = 1) -> Iterator[Rows]:
    for batch in batches:
        yield Rows(batch.columns, np.arange(first, first + len(batch)))
        first += len(batch)
