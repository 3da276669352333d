"""From a file's bytes to text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from ratecast.errors import InputError
from ratecast.etl.reading.streams import Stream
from ratecast.storage.location import Location

BLOCK = 1 << 22
HEAD_CHARACTERS, MAX_ROW_CHARACTERS = 1 << 18, 1 << 24
# Among all code pages, a guess from a few accents is usually wrong: it reads MovieLens as Baltic.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
# What closes a table that was copied from a chat or a database's console, or joined by Windows's `copy`.
FOOTER = re.compile(r"(?<=[\r\n])(```|\(\d+ rows?( affected)?\)|\x1a)\s*\Z")


def format_suffix(file: Location) -> str:
    return Stream(file).suffix


def decide_encoding(file: Stream, given: str | None) -> str:
    """The first line that is not plain ASCII decides, however late it comes."""
    if given:
        try:
            "".encode(given)
        except LookupError:
            raise InputError(f"--encoding '{given}' is not an encoding. Try utf-8, cp1252 or utf-16.") from None
        return codecs.lookup(given).name
    with file.open() as stream:
        while (block := stream.read(BLOCK)) and block.isascii():
            pass
        line = next((line for line in (block + stream.read(4096)).splitlines(True) if not line.isascii()), None)
    if line is None:
        return "utf-8"
    import chardet

    return codecs.lookup(
        chardet.detect(line, include_encodings=ENCODINGS, no_match_encoding="utf-8")["encoding"] or "utf-8"
    ).name


@contextmanager
def open_text(file: Stream, encoding: str) -> Iterator[io.TextIOWrapper]:
    """Line ends are left as they are. A byte that does not decode is an error."""
    try:
        with file.open() as stream:
            yield io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding, newline="")
    except UnicodeDecodeError as error:
        before = error.object[max(0, error.start - 40) : error.start].decode(encoding, "ignore")
        raise InputError(
            f"{file} is not valid {encoding}: byte 0x{error.object[error.start]:02x} after {before!r} does not decode. "
            "Name its encoding with --encoding, or save it as UTF-8."
        ) from None
    except UnicodeError as error:
        raise InputError(f"{file} is not valid {encoding}: {error}. Name its encoding with --encoding.") from None


def whole_lines(stream: TextIO, size: int, file: Stream) -> str:
    """`size` characters, and the rest of the last line; less the file's footer."""
    text, rest = stream.read(size), stream.readline(MAX_ROW_CHARACTERS)
    if len(rest) == MAX_ROW_CHARACTERS:
        raise InputError(
            f"{file} has a line of over {MAX_ROW_CHARACTERS:,} characters, which is the limit. "
            "Save it with one row a line, or as Parquet."
        )
    if len(text) < size and (footer := FOOTER.search(text, max(0, len(text) - 100))):
        return text[: footer.start()]
    return text + rest
