"""Output tables for the user: CSV or Parquet, by suffix."""

from collections.abc import Iterable, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from ratecast.errors import InputError
from ratecast.storage.location import Location
from ratecast.storage.scratch import scratch_folder

SUFFIXES = (".csv", ".csv.gz", ".parquet")
# Text that a spreadsheet would run. An id is altered only if it could call something, for ids are joined on.
FORMULA = r"^[=+\-@\t\r]"
CALL = FORMULA + r"(?s:.*)[(|!]"
NUMBER = r"^[+-]?[\d.,]*([eE][+-]?\d+)?$"


def check_output(file: Location, own_columns: Sequence[str]) -> None:
    """An existing file is replaced only if it has `own_columns` in a row, as this command's earlier output has."""
    if not file.name.lower().endswith(SUFFIXES):
        raise InputError(f"--out must end in {', '.join(SUFFIXES)}, and {file} does not.")
    if file.is_folder():
        raise InputError(f"--out must be a file, and {file} is a folder.")
    if (
        file.exists()
        and file.info().size
        and ",".join(["", *own_columns, ""]) not in ",".join(["", *_header(file), ""])
    ):
        raise InputError(f"{file} exists, and this command did not write it. Remove it, or choose another --out.")


def write_output(file: Location, batches: Iterable[pa.RecordBatch], ids: Sequence[str] = ()) -> int:
    """Write at least one batch, and return the rows. The file appears only when it is whole."""
    rows, batches = 0, iter(batches)
    first = next(batches)
    with scratch_folder(file.parent) as scratch, file.create(scratch) as stream:
        if file.name.lower().endswith(".parquet"):
            with pq.ParquetWriter(stream, first.schema) as writer:
                for batch in chain([first], batches):
                    writer.write_batch(batch)
                    rows += len(batch)
            return rows
        for number, batch in enumerate(chain([first], batches)):
            text = _csv(batch, ids, header=not number)
            stream.write(pa.compress(text, "gzip") if file.name.lower().endswith(".gz") else text)
            rows += len(batch)
    return rows


def _csv(batch: pa.RecordBatch, ids: Sequence[str], header: bool) -> pa.Buffer:
    columns = [_inert(column, name in ids) for name, column in zip(batch.schema.names, batch.columns, strict=True)]
    batch = pa.record_batch(columns, _inert(pa.array(batch.schema.names), False).to_pylist())

    def written(quoting: str) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(include_header=header, quoting_style=quoting, quoting_header=quoting)
        pyarrow.csv.write_csv(batch, sink, options)
        return sink.getvalue()

    try:
        return written("none")
    except pa.ArrowInvalid:  # Arrow quotes all text or none, and some of this needs it
        return written("needed")


def _inert(column: pa.Array, is_id: bool) -> pa.Array:
    if pa.types.is_nested(column.type):
        column = pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
    if not (pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)):
        column = column.cast(pa.string())
        if pc.is_in(pc.utf8_slice_codeunits(column, 0, 1), pa.array(list("=+-@\t\r"))).true_count:
            runs = pc.match_substring_regex(column, CALL if is_id else FORMULA)
            runs = pc.and_not(runs, pc.match_substring_regex(column, NUMBER))
            return pc.if_else(runs, pc.binary_join_element_wise("'", column, ""), column)
    return column


def _header(file: Location) -> list[str]:
    try:
        if file.name.lower().endswith(".parquet"):
            with file.open() as stream:
                return pq.read_schema(stream).names
        with file.filesystem.open_input_stream(file.path) as stream:
            return stream.read(1 << 20).partition(b"\n")[0].decode().replace('"', "").split(",")
    except pa.ArrowException, OSError, UnicodeError:
        return []
