"""From what the user names, a file, folder, glob, URI or frame, to tables."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from ratecast.errors import InputError
from ratecast.etl.reading.archives import WORKBOOKS, members, split_member, worksheets
from ratecast.etl.reading.delimited import DelimitedFile
from ratecast.etl.reading.json_lines import JsonLinesFile
from ratecast.etl.reading.lakes import refuse_table_formats, with_partition_columns
from ratecast.etl.reading.streams import Stream
from ratecast.etl.reading.table import Table, plain
from ratecast.etl.reading.typed import Frame, ParquetFile
from ratecast.storage.location import Location

UNREAD_SUFFIXES = {".xz", ".7z", ".rar", ".tar", ".tgz", ".numbers"}
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Map = Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]]  # `map`, or the same on a cluster


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | Location)


def open_tables(source: Any, what: str, encoding: str | None, known_names: Collection[str]) -> list[Table]:
    """The tables that have rows, in input order. `what` names the input in messages, such as "ratings"."""
    return examine_tables(source, what, encoding, known_names, lambda table: table)


def examine_tables[T](
    source: Any,
    what: str,
    encoding: str | None,
    known_names: Collection[str],
    examine: Callable[[Table], T],
    each: Map = map,
) -> list[T]:
    """What `examine` makes of each of those tables. It runs where the file is opened, so the rows can stay there."""

    if is_path(source):
        where, chosen = split_member(Location.of(source))
        opener = _Opener(_root(where), what, encoding, known_names)
        found = each(lambda file: list(map(examine, opener.tables(file, chosen))), find_files(source, what))
        filled = [own for of_file in found for own in of_file]
    else:
        table = source if isinstance(source, Table) else Frame(source, f"the {what} table")
        filled = [examine(table)] if _has_rows(table) else []
    if not filled:
        raise InputError(f"{Location.of(source) if is_path(source) else f'The {what} table'} is empty: it has no rows.")
    return filled


def find_files(source: str | os.PathLike[str] | Location, what: str) -> list[Location]:
    where, _ = split_member(Location.of(source))
    root = _root(where)
    matches = where.glob() if root != where else [where] if where.exists() else []
    files: dict[Location, None] = {}  # `**` matches a folder and its files too
    for match in matches:
        start = match if _is_hidden(where, root) else root  # a pattern may ask for hidden names
        for file in match.files() if match.is_folder() else [match]:
            if not _is_hidden(file, start):
                files[file] = None
    if not files:
        raise InputError(f"No {what} at {where}: it {'holds no files' if matches else 'does not exist'}.")
    refuse_table_formats(list(files))
    return list(files)


def _root(where: Location) -> Location:
    """The folder in which a pattern starts to match; anything else as it is."""
    if glob.has_magic(where.path) and not where.exists():
        while glob.has_magic(where.path):
            where = where.parent
    return where


def _names_below(file: Location, root: Location) -> list[str]:
    return file.path[len(root.path) :].strip("/").split("/")


def _is_hidden(file: Location, root: Location) -> bool:
    """`_SUCCESS` and `_temporary` are hidden, and the partition `_source=web` is not."""
    return any(re.match(r"(?i)\.|~\$|_[^=]*$|(desktop\.ini|thumbs\.db)$", name) for name in _names_below(file, root))


def _has_rows(table: Table) -> bool:
    return bool(table.head and len(table.head[0]))


@dataclass(frozen=True)
class _Opener:
    root: Location
    what: str
    encoding: str | None
    known_names: Collection[str]

    def tables(self, file: Location, chosen: str | None) -> list[Table]:
        """`chosen` is a name within an archive or a workbook."""
        root = self.root
        while root == file or "=" in root.name:  # one partition or one of its files, named alone, keeps its columns
            root = root.parent
        folders = _names_below(file, root)[:-1]
        if not file.info().size:
            return []
        if Stream(file).suffix != ".zip":
            return [with_partition_columns(table, folders) for table in self._open(Stream(file), chosen)]
        streams = members(file, chosen, self.what)
        try:
            found = [(stream, table) for stream in streams for table in self._open(stream, None)]
        except InputError as error:
            if streams[1:] and chosen is None:
                raise InputError(f"{error}\n{self._ambiguous(streams)}") from None
            raise
        if len({frozenset(table.names) for _, table in found}) > 1:
            raise self._ambiguous(streams)
        return [with_partition_columns(table, folders + str(own.member).split("/")[:-1]) for own, table in found]

    def _open(self, file: Stream, chosen: str | None) -> list[Table]:
        if file.suffix in UNREAD_SUFFIXES or file.suffix == ".zip":
            kind = "archives within archives" if file.suffix == ".zip" else f"{file.suffix} files"
            raise InputError(f"Cannot read {file}: {kind} are not supported. Save or unpack it as CSV.")
        with file.open(decompress=False) as stream:
            start = stream.read(4)
        table: Table
        # Programs export text under the name .xls, and a workbook is renamed .csv in the hope of converting it.
        if start in WORKBOOK_STARTS or (file.suffix in WORKBOOKS and file.compression):
            return self._sheet(worksheets(file, chosen, self.what))
        if start == b"PAR1" or file.suffix == ".parquet":
            table = ParquetFile(file, start == b"PAR1")
        elif file.suffix in (".jsonl", ".ndjson", ".json"):
            table = JsonLinesFile(file, self.encoding)
        else:
            table = DelimitedFile(file, self.encoding, self.known_names)
        return [table] if _has_rows(table) else []

    def _sheet(self, sheets: list[Stream]) -> list[Table]:
        """The one that holds a table, beside any of notes."""
        tables = [table for sheet in sheets if _has_rows(table := DelimitedFile(sheet, None, self.known_names))]
        wide = [table for table in tables if len(table.names) > 1 or plain(table.names[0]) in self.known_names]
        if len(wide or tables) > 1:
            raise self._ambiguous([table.file for table in wide or tables])
        return [*(wide or tables)]

    def _ambiguous(self, streams: list[Stream]) -> InputError:
        listing = ", ".join(repr(stream.member) for stream in streams[:12]) + ", ..." * (len(streams) > 12)
        return InputError(
            f"{streams[0].file} holds several tables: {listing}. Choose the {self.what} as in '{streams[0]}'."
        )
