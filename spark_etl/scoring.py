"""Batch scoring: the core's scorer on the executors, with its batches streamed back in order."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark import RDD, StorageLevel
from pyspark.sql import DataFrame

from ratecast.config import Config
from ratecast.etl.pairs import PairColumns, Scorer, open_pairs
from ratecast.etl.reading.parts import parts_of
from ratecast.scoring.ids import lengthened
from ratecast.scoring.model import Model
from ratecast.scoring.top_n import Wanted, recommend_users
from spark_etl.cluster import Cluster, open_cluster
from spark_etl.frames import SparkTable

BATCHES_PER_TASK = 8  # the driver holds two tasks' results at a time
ROWS_PER_TASK = 1 << 20


@contextmanager
def predicting(config: Config, pairs: Any, score: Scorer) -> Iterator[tuple[Iterator[pa.RecordBatch], PairColumns]]:
    frame = pairs if isinstance(pairs, DataFrame) else None
    with open_cluster(config.spark, frame) as cluster:
        table = None if frame is None else SparkTable(cluster, frame, "the pairs table")
        tables, columns = open_pairs(table or pairs, config.data, score, cluster.map)
        if table:
            batches = table.spread(range(len(table.names))).map(lambda batch: batch.rename_columns(columns.names))
        else:
            batches = cluster.spread([part for own in tables for part in parts_of(own)]).flatMap(columns.read)
        shared = cluster.share(score)
        scored = _evened(cluster, batches).mapPartitions(lambda own: _scored(own, columns, shared.value))
        yield _stored(cluster, scored)[0].toLocalIterator(prefetchPartitions=True), columns


@contextmanager
def recommending(
    config: Config, model: Model, ids: pa.Array, wanted: Wanted, folded: Model | None
) -> Iterator[Iterator[pa.RecordBatch]]:
    """Tasks take whole blocks of users, so their arithmetic is the local scorer's on one thread."""
    with open_cluster(config.spark) as cluster:
        block, top = wanted.shelf.block_size, wanted.top
        size = block * max(1, min(ROWS_PER_TASK // top, len(ids) // cluster.tasks_for(len(ids))) // block)
        starts, shared = range(0, max(len(ids), 1), size), cluster.share((model, ids, wanted, folded))

        def recommend(start: int) -> Iterator[pa.RecordBatch]:
            own_model, all_ids, own_wanted, own_folded = shared.value
            return recommend_users(own_model, all_ids[start : start + size], own_wanted, own_folded)

        batches = cluster.context.parallelize(starts, len(starts)).flatMap(recommend)
        yield _stored(cluster, batches)[0].toLocalIterator(prefetchPartitions=True)


def _scored(batches: Iterable[pa.RecordBatch], columns: PairColumns, score: Scorer) -> Iterator[pa.RecordBatch]:
    return (columns.extend(batch, score) for batch in lengthened(batches, score.users, score.items))


def _evened(cluster: Cluster, batches: RDD[pa.RecordBatch]) -> RDD[pa.RecordBatch]:
    """The same batches in order, a few to a partition: else one large file would be one task, and one result."""
    batches, counts = _stored(cluster, batches)
    firsts = [0, *accumulate(counts)]
    size = max(1, min(BATCHES_PER_TASK, firsts[-1] // cluster.context.defaultParallelism))
    if max(counts) <= size:
        return batches
    numbered = batches.mapPartitionsWithIndex(lambda at, own: enumerate(own, firsts[at]))
    grouped = numbered.partitionBy(-(-firsts[-1] // size), lambda number: number // size)
    return grouped.mapPartitions(lambda own: map(itemgetter(1), sorted(own, key=itemgetter(0))))


def _stored[T](cluster: Cluster, values: RDD[T]) -> tuple[RDD[T], list[int]]:
    """Computed now, on all executors at once; and how many each partition has."""

    def count(own: Iterable[T]) -> list[int]:
        return [sum(1 for _ in own)]

    cluster.stack.callback(values.persist(StorageLevel.DISK_ONLY).unpersist)
    return values, values.mapPartitions(count).collect()
