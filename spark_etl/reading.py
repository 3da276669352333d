"""Ratings as a DataFrame. The core's reader types them on the executors, so that both engines see the same rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from ratecast.etl.ratings import SCHEMA, RatingsSource
from ratecast.etl.reading.parts import parts_of
from ratecast.etl.reading.table import Rows
from spark_etl.cluster import Cluster
from spark_etl.frames import SparkTable

NO_FILE = -(1 << 62)  # a frame's positions count from here, below those of any file


def ratings_frame(cluster: Cluster, sources: Sequence[RatingsSource]) -> DataFrame:
    frames = [_from_frame(source, source.table) for source in sources if isinstance(source.table, SparkTable)]
    parts = [
        (number, replace(source, table=part))
        for number, source in enumerate(sources)
        if not isinstance(source.table, SparkTable)
        for part in parts_of(source.table)
    ]
    return reduce(DataFrame.union, [*frames, _from_parts(cluster, parts)] if parts else frames)


def _from_parts(cluster: Cluster, parts: list[tuple[int, RatingsSource]]) -> DataFrame:
    shared = cluster.share(parts)

    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for at in batch["id"].to_pylist():
                number, source = shared.value[at]
                yield from source.batches(number)

    numbers = cluster.session.range(len(parts), numPartitions=cluster.tasks_for(len(parts)))
    return numbers.mapInArrow(read, from_arrow_schema(SCHEMA))


def _from_frame(source: RatingsSource, table: SparkTable) -> DataFrame:
    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield source.typed(source.with_time_of_day(Rows(batch.columns[:-1], batch["position"].to_numpy())), 0)

    cells = table.select(source.roles.values()).withColumn("position", F.monotonically_increasing_id() + NO_FILE)
    return cells.mapInArrow(read, from_arrow_schema(SCHEMA))
