"""The two formats of stored things: Parquet for tables, safetensors for arrays."""

import json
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
    """Return the file's checksum. The arrays are streamed, for the library's writer would first copy them all twice."""
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    ordered = sorted(packed.items(), key=lambda own: -own[1].itemsize)  # widest first, so that each is aligned
    entries, end = {}, 0
    for name, array in ordered:
        kind = "BOOL" if array.dtype == bool else f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        entries[name] = {"dtype": kind, "shape": array.shape, "data_offsets": [end, end := end + array.nbytes]}
    header, crc = json.dumps(entries).encode(), 0
    header += b" " * (-len(header) % 8)
    parts: list[Any] = [len(header).to_bytes(8, "little"), header, *(array.reshape(-1).data for _, array in ordered)]
    with where.create() as file:
        for part in parts:
            file.write(part)
            crc = zlib.crc32(part, crc)
    return crc


def read_arrays(where: Location, checksum: int | None = None) -> dict[str, np.ndarray]:
    if checksum is None and not where.scheme:
        return safetensors.numpy.load_file(where.path, backend="pread")  # one copy in memory, where bytes make two
    content = where.read_bytes()
    if checksum is not None and zlib.crc32(content) != checksum:
        raise InputError(f"{where} is damaged: it has changed since it was written. Delete {where.parent.parent}.")
    return safetensors.numpy.load(content)
