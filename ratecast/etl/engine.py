"""What the ETL needs from DuckDB or Spark."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import pyarrow as pa

from ratecast.config import Data
from ratecast.etl.ratings import RatingsSource
from ratecast.storage.location import Location


class Engine(Protocol):
    macros: Mapping[str, str]  # fills the `{...}` of etl.sql

    def open_ratings(self, source: Any, data: Data, held: bool = False) -> list[RatingsSource]:
        """Settle how a path or a frame is read. With no source, Spark takes `data.table` or `data.query`."""

    def open_seen(self, source: Any, data: Data) -> list[RatingsSource]:
        """The same for interactions without a rating."""

    def load_ratings(self, name: str, sources: Sequence[RatingsSource]) -> int:
        """Define a table with `etl.ratings.SCHEMA`, to be read many times, and return its number of rows."""

    def register(self, name: str, table: pa.Table) -> None:
        """Define a table from one that the driver holds."""

    def define(self, name: str, query: str) -> None:
        """Name a query, in place of any that had the name."""

    def keep(self, name: str, query: str) -> int:
        """Name a query's result, computed once for it is read more than once, and return its number of rows."""

    def keep_repeated(self, name: str, query: str) -> int:
        """The same for the values that recur in the query's `pair` column. Those of different users need not count."""

    def fetch(self, query: str) -> pa.Table:
        """Bring a result to the driver: never one with a row per rating."""

    def write(self, query: str, folder: Location, partition_by: str | None = None) -> int:
        """Write Parquet files into a new folder, or into its `column=value` subfolders, and return the rows."""


def count_rows(engine: Engine, name: str) -> int:
    return engine.fetch(f"SELECT count(*) AS n FROM {name}")["n"][0].as_py()


def distinct(engine: Engine, column: str, source: str) -> pa.Array:
    return engine.fetch(f"SELECT DISTINCT {column} FROM {source}").column(0).combine_chunks()
