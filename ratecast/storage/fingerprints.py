"""Cheap evidence that files have not changed."""

import zlib
from collections.abc import Iterable
from typing import Any

from ratecast.storage.location import Location

READ_WHOLE_BELOW = 1 << 30


def checksum(file: Location) -> int:
    crc = 0
    with file.open() as stream:
        while block := stream.read_buffer(1 << 22):
            crc = zlib.crc32(block, crc)
    return crc


def fingerprint(files: Iterable[Location]) -> list[dict[str, Any]]:
    """Each file's size, and its checksum; for remote or very large input, its time of change instead."""
    found = [(file, file.info()) for file in files]
    small = sum(info.size for _, info in found) < READ_WHOLE_BELOW
    return [
        {"file": file.uri, "bytes": info.size}
        | ({"crc32": checksum(file)} if small and not file.scheme else {"modified": info.mtime_ns})
        for file, info in found
    ]
