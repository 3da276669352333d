"""A table's bytes: a file, what it unpacks to, or one file of a zip archive."""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ratecast.errors import InputError
from ratecast.storage.location import Location

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
MAX_RATIO, ANY_RATIO_BYTES = 200, 128 << 20  # real tables shrink to a fifth or a twentieth


@dataclass(frozen=True)
class Stream:
    file: Location
    member: str | None = None  # of an archive; or the sheet of a workbook,
    content: bytes | None = None  # which is held as text
    entry: zipfile.ZipInfo | None = None  # where the member lies in the archive

    def __str__(self) -> str:
        return f"{self.file}/{self.member}" if self.member else str(self.file)

    @property
    def suffix(self) -> str:
        """`.csv` for `ratings.CSV.gz`."""
        suffixes = re.findall(r"\.\w+", self._name)
        return next((suffix for suffix in reversed(suffixes) if suffix not in COMPRESSIONS), "")

    @property
    def compression(self) -> str | None:
        return next((name for suffix, name in COMPRESSIONS.items() if self._name.endswith(suffix)), None)

    @property
    def _name(self) -> str:
        return (self.member or self.file.name).rpartition("/")[2].lower()

    @contextmanager
    def open(self, decompress: bool = True) -> Iterator[Any]:
        """For reading once, from the start."""
        if self.content is not None:
            yield io.BytesIO(self.content)
            return
        try:
            with ExitStack() as stack:
                if self.entry:
                    stream: Any = stack.enter_context(_unzipped(stack.enter_context(self.file.open()), self.entry))
                else:
                    stream = stack.enter_context(self.file.filesystem.open_input_stream(self.file.path, None))
                if decompress and self.compression:
                    unpacked = stack.enter_context(pa.CompressedInputStream(stream, self.compression))
                    stream = io.BufferedReader(_Limited(unpacked, self.file))
                yield stream
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error, struct.error) as error:
            raise InputError(f"Cannot read {self}: {error}") from None


def _unzipped(archive: Any, entry: zipfile.ZipInfo) -> zipfile.ZipExtFile:
    """`ZipFile.open` would first read the list of all the archive's files, once for each of them."""
    archive.seek(entry.header_offset)
    name, extra = struct.unpack("<26x2H", archive.read(30))
    archive.read(name + extra)
    return zipfile.ZipExtFile(archive, "r", entry)


def check_unpacked(file: Location, packed: int, unpacked: int) -> None:
    if unpacked > max(ANY_RATIO_BYTES, MAX_RATIO * packed):
        raise InputError(
            f"{file} unpacks to over {MAX_RATIO} times its {packed:,} bytes, which is the limit. "
            "If it is a real table, unpack it first."
        )


class _Limited(io.RawIOBase):
    """A compressed stream does not say beforehand how long it is."""

    def __init__(self, stream: pa.NativeFile, file: Location) -> None:
        self.stream, self.file, self.packed, self.unpacked = stream, file, file.info().size, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(buffer)
        self.unpacked += count
        check_unpacked(self.file, self.packed, self.unpacked)
        return count
