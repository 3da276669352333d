"""A DataFrame as Parquet files, written by the executors through `pyarrow.fs`: no Hadoop connector is needed."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema

from ratecast.errors import InputError
from ratecast.storage.formats import write_table
from ratecast.storage.location import Location
from spark_etl.failures import SHARED_STORAGE


def write_parquet(frame: DataFrame, folder: Location, partition_by: str | None) -> int:
    """A task's files have fixed names and appear whole, so a task that runs twice replaces its own work."""
    schema = to_arrow_schema(frame.schema.toNullable(), timezone="UTC")

    def write(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        assert task
        table = pa.Table.from_batches((batch.cast(schema) for batch in batches), schema)
        for subfolder, rows in _groups(table, partition_by) if len(table) else ():
            name = f"{subfolder}part-{task.partitionId()}.parquet"
            write_table(folder / name, rows)
            yield pa.record_batch({"name": [name], "rows": [len(rows)]})

    written = {folder / row.name: row.rows for row in frame.mapInArrow(write, "name string, rows long").collect()}
    found = set(folder.files())
    if written.keys() - found:
        raise InputError(
            f"The executors wrote to {folder.parent.parent}, and the driver does not see their files. "
            f"Give --out {SHARED_STORAGE}."
        )
    for file in found - written.keys():  # half-written by an executor that was lost
        file.delete()
    return sum(written.values())


def _groups(table: pa.Table, column: str | None) -> Iterator[tuple[str, pa.Table]]:
    if column is None:
        yield "", table
        return
    keys, rest = table[column].to_numpy(), table.drop_columns(column).combine_chunks()
    order, start = np.argsort(keys.astype(np.uint16), kind="stable"), 0  # a radix sort
    for key, size in enumerate(np.bincount(keys).tolist()):
        if size:
            yield f"{column}={key}/", rest.take(order[start : start + size])
        start += size
