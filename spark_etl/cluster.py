"""The Spark that one command works with: started when first needed, and left as it was found."""

import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from pyspark import RDD, Broadcast, SparkContext
from pyspark.sql import DataFrame, SparkSession

from ratecast.config.spark import Spark
from ratecast.errors import InputError
from ratecast.progress import log
from spark_etl.checks import is_local
from spark_etl.executors import prepare_executors, watching_tasks
from spark_etl.failures import explained
from spark_etl.launch import started

TASKS_PER_CORE = 4  # enough to even out unequal files, while each task still outweighs its start
SQL_SETTINGS = {
    # Spark guesses sizes, and cannot guess what Python will yield. Only tables that were counted are broadcast.
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.adaptive.forceOptimizeSkewedJoin": "true",
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
    "spark.sql.execution.arrow.maxBytesPerBatch": str((1 << 31) - 1),  # any other limit is checked at every row
    "spark.sql.inMemoryColumnarStorage.compressed": "false",  # packing the ratings costs more than it saves
    "spark.sql.execution.arrow.localRelationThreshold": "1m",
}


class Cluster:
    def __init__(self, settings: Spark, found: SparkSession | None, stack: ExitStack) -> None:
        self.settings, self.found, self.stack = settings, found, stack

    @cached_property
    def base(self) -> SparkSession:
        """The session in which the user's tables, views and queries mean what the user means."""
        if self.found is None:
            session = self.stack.enter_context(started(self.settings))
        else:
            session = self.found
            self._check_fits(session)
        context = session.sparkContext
        log.info(f"Spark {context.version} on {context.master}")
        if not is_local(str(context.master)):
            prepare_executors(context, self.settings.wait_seconds)
        self.stack.enter_context(watching_tasks(context))
        return session

    @cached_property
    def session(self) -> SparkSession:
        """One for our own views and settings, which must not replace the user's."""
        session = self.base.newSession()
        inherited, current = session.conf.getAll, self.base.conf.getAll
        given = {name: value for name, value in self.settings.conf.items() if session.conf.isModifiable(name)}
        for name, value in (SQL_SETTINGS | current | given).items():
            if inherited.get(name) != value:
                session.conf.set(name, value)
        return session

    @property
    def context(self) -> SparkContext:
        return self.base.sparkContext

    def adopt(self, frame: DataFrame) -> DataFrame:
        """A frame of the user's session in ours."""
        name = f"ratecast_{uuid.uuid4().hex}"
        frame.createGlobalTempView(name)
        self.stack.callback(self.base.catalog.dropGlobalTempView, name)
        return self.session.table(f"{self.base.conf.get('spark.sql.globalTempDatabase')}.{name}")

    def share[T](self, value: T) -> Broadcast[T]:
        """Send a value to each executor once."""
        shared = self.context.broadcast(value)
        self.stack.callback(shared.destroy)
        return shared

    def tasks_for(self, pieces: int) -> int:
        return max(1, min(pieces, TASKS_PER_CORE * self.context.defaultParallelism))

    def spread[T](self, values: Sequence[T]) -> RDD[T]:
        return self.context.parallelize(values, self.tasks_for(len(values)))

    def map[T](self, function: Callable[[Any], T], values: list[Any]) -> list[T]:
        """One value is not worth starting Spark for."""
        return self.spread(values).map(function).collect() if values[1:] else [function(values[0])]

    def _check_fits(self, session: SparkSession) -> None:
        master = session.sparkContext.master
        if self.settings.master not in (None, master):
            raise InputError(f"A Spark session is running on {master}. Stop it, or leave spark.master out.")
        for name, value in self.settings.conf.items():
            if not session.conf.isModifiable(name) and session.conf.get(name, None) != value:
                raise InputError(f"A Spark session is running, and cannot take {name} now. Set it there, or stop it.")


@contextmanager
def open_cluster(settings: Spark, frame: DataFrame | None = None) -> Iterator[Cluster]:
    """The frame's session, or the one that is running, or else a new one."""
    if frame is not None and type(frame).__module__.startswith("pyspark.sql.connect"):
        raise InputError("Spark Connect is not supported. Use a classic session, or spark-submit.")
    found = frame.sparkSession if frame is not None else None
    if found is None and SparkContext._active_spark_context:
        found = SparkSession.builder.getOrCreate()
    with warnings.catch_warnings(), ExitStack() as stack, explained():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # only Arrow is used here
        yield Cluster(settings, found, stack)
