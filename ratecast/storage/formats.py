"""The two formats of stored things: Parquet for tables, safetensors for arrays."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

from ratecast.errors import InputError
from ratecast.storage.location import Location


def write_table(where: Location, table: pa.Table) -> None:
    with where.create() as file:
        pq.write_table(table, file, compression="zstd", write_page_checksum=True)


def read_table(where: Location, columns: list[str] | None = None) -> pa.Table:
    with where.open() as file:
        return pq.ParquetFile(file, page_checksum_verification=True).read(columns)


def write_arrays(where: Location, arrays: Mapping[str, Any]) -> int:
    """Return the file's checksum."""
    content = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    where.write_bytes(content)
    return zlib.crc32(content)


def read_arrays(where: Location, checksum: int | None = None) -> dict[str, np.ndarray]:
    if checksum is None and not where.scheme:
        return safetensors.numpy.load_file(where.path)  # one copy in memory, where bytes make two
    content = where.read_bytes()
    if checksum is not None and zlib.crc32(content) != checksum:
        raise InputError(f"{where} is damaged: it has changed since it was written. Delete {where.parent.parent}.")
    return safetensors.numpy.load(content)
