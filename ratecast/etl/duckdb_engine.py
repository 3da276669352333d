"""The ETL on one machine."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from operator import call
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from pyarrow import fs

from ratecast.ahead import ahead
from ratecast.config import Data
from ratecast.errors import RatecastError
from ratecast.etl.ratings import SCHEMA, RatingsSource, open_ratings, open_seen
from ratecast.etl.repeats import recurring
from ratecast.etl.spool import Spool
from ratecast.memory import out_of_memory
from ratecast.progress import progress
from ratecast.storage.location import Location
from ratecast.storage.scratch import scratch_folder

SORTED_AT_ONCE = 1 << 27  # hashes: 1 GB


class DuckDB:
    macros: Mapping[str, str] = {
        "pair_hash": "hash(user_id, item_id)",
        "id_key": "CAST('0x' || substr(md5(id), 1, 15) AS BIGINT)",
        "sorted_tokens": "list_sort(list(token))",
    }

    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Location) -> None:
        self.connection, self.scratch = connection, scratch
        self.read = 0

    def open_ratings(self, source: Any, data: Data, held: bool = False) -> list[RatingsSource]:
        return open_ratings(source, data, held)

    def open_seen(self, source: Any, data: Data) -> list[RatingsSource]:
        return open_seen(source, data)

    def load_ratings(self, name: str, sources: Sequence[RatingsSource]) -> int:
        spool = Spool(SCHEMA, self.scratch)
        with progress("Reading ratings") as advance:
            for batch in _typed_batches(sources):
                spool.add(batch)
                advance(spool.rows)
        self.connection.register(name, spool)
        self.read = spool.rows
        return spool.rows

    def register(self, name: str, table: pa.Table) -> None:
        self.connection.register(name, table)

    def define(self, name: str, query: str) -> None:
        self.connection.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")

    def keep(self, name: str, query: str) -> int:
        return self.connection.execute(f"CREATE OR REPLACE TABLE {name} AS {query}").fetchall()[0][0]

    def keep_repeated(self, name: str, query: str) -> int:
        slices, found = self.read // SORTED_AT_ONCE + 1, []
        for part in range(slices):
            pairs, filled = np.empty(self.read, np.uint64), 0  # only the part that is filled takes memory
            for batch in self.stream(f"SELECT pair FROM ({query}) WHERE pair % {slices} = {part}"):
                pairs[filled : filled + len(batch)] = batch["pair"].to_numpy()
                filled += len(batch)
            found.append(recurring(pairs[:filled]))
        self.register(name, pa.table({"pair": pa.chunked_array(found)}))
        return sum(map(len, found))

    def fetch(self, query: str) -> pa.Table:
        return self.connection.sql(query).to_arrow_table()

    def stream(self, query: str) -> pa.RecordBatchReader:
        return self.connection.sql(query).to_arrow_reader()

    def write(self, query: str, folder: Location, partition_by: str | None = None) -> int:
        local = self.scratch / f"upload-{folder.name}" if folder.scheme else folder
        local.make_folder()
        target = local if partition_by else local / "part-0.parquet"
        options = f", PARTITION_BY ({partition_by}), WRITE_BLOOM_FILTER false" if partition_by else ""
        rows = self.connection.execute(f"COPY ({query}) TO ? (FORMAT parquet{options})", [target.path]).fetchall()[0][0]
        if folder.scheme:
            fs.copy_files(local.path, folder.path, local.filesystem, folder.filesystem)
            local.delete()
        return rows


def _typed_batches(sources: Sequence[RatingsSource]) -> Iterator[pa.RecordBatch]:
    """Batches are typed while the next are parsed."""
    steps = (partial(source.typed, rows, number) for number, source in enumerate(sources) for rows in source.rows())
    return (typed.result() for _, typed in ahead(call, steps))


@contextmanager
def open_engine() -> Iterator[DuckDB]:
    with scratch_folder(Location.of(tempfile.gettempdir())) as scratch:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,  # else it downloads them
            "autoload_known_extensions": False,
            "preserve_insertion_order": False,
            "temp_directory": scratch.path,
            "memory_limit": "1500MB",
            # It cannot size Arrow input, so joins stay as written. Without filter_pushdown they become cross products.
            "disabled_optimizers": "join_order,build_side_probe_side,join_filter_pushdown",
        }
        try:
            with duckdb.connect(config=settings) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield DuckDB(connection, scratch)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            if "Allocation failure" in str(error) or "Failed to allocate" in str(error):  # and not DuckDB's own limit
                raise out_of_memory() from None
            raise RatecastError(f"Preparing the data failed: {str(error).splitlines()[0]}") from None
