"""A file or folder on any filesystem that `pyarrow.fs` reaches."""

import errno
import glob
import os
import posixpath
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

import pyarrow as pa
from pyarrow import fs

from ratecast.errors import InputError

PARTIAL = re.compile(r"\.ratecast-[0-9a-f]{32}\.partial")  # the name of a file that is being written


@lru_cache(maxsize=16)
def _filesystem(root: str) -> fs.FileSystem:
    try:
        return fs.FileSystem.from_uri(root)[0]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot open {root.partition('?')[0]}: {error}") from None


@dataclass(frozen=True)
class Location:
    """Plain text inside, so that it can be sent to another machine, which opens it with its own credentials."""

    path: str  # absolute, or `bucket/key`
    scheme: str = ""
    options: str = ""  # the URI's query, such as `endpoint_override=...`

    @classmethod
    def of(cls, where: str | os.PathLike[str] | Location) -> Location:
        if isinstance(where, Location):
            return where
        text = os.fspath(where).removeprefix("file://")
        scheme, is_uri, rest = text.partition("://")
        if not is_uri:
            return cls(os.path.abspath(os.path.expanduser(text)))
        path, _, options = rest.partition("?")
        if scheme in ("s3", "gs") and "@" in path.partition("/")[0]:
            raise InputError(f"Give {scheme}:// credentials in the environment: a URI is logged and stored.")
        return cls(path.rstrip("/"), scheme, options)

    def __str__(self) -> str:
        if self.scheme:
            return f"{self.scheme}://{self.path}"
        relative = os.path.relpath(self.path)
        return self.path if relative.startswith("..") else relative

    def __truediv__(self, name: str) -> Location:
        return self._at(posixpath.join(self.path, name))

    @property
    def uri(self) -> str:
        """The text that `of` turns back into this location."""
        return f"{self}{'?' * bool(self.options)}{self.options}" if self.scheme else self.path

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def parent(self) -> Location:
        return self._at(posixpath.dirname(self.path))

    @property
    def filesystem(self) -> fs.FileSystem:
        if not self.scheme:
            return fs.LocalFileSystem()
        return _filesystem(self._at(self.path.partition("/")[0]).uri)

    def info(self) -> fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return self.info().type != fs.FileType.NotFound

    def is_folder(self) -> bool:
        return self.info().type == fs.FileType.Directory

    def entries(self, recursive: bool = False) -> list[fs.FileInfo]:
        """What the folder holds, sorted by path; nothing if it does not exist."""
        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        try:
            found = self.filesystem.get_file_info(selector)
        except FileNotFoundError:  # another command made the folder between Arrow's two looks at it
            found = self.filesystem.get_file_info(selector)
        return sorted(found, key=lambda entry: entry.path)

    def files(self) -> list[Location]:
        """Every file below the folder, sorted by path."""
        return [self._at(entry.path) for entry in self.entries(recursive=True) if entry.is_file]

    def glob(self) -> list[Location]:
        """The files and folders that this location matches as a pattern, sorted by path."""
        if not self.scheme:
            return [self._at(path) for path in sorted(glob.glob(self.path, recursive=True))]
        root = self
        while glob.has_magic(root.path):
            root = root.parent
        depth = self.path.count("/")
        matches = [entry.path for entry in root.entries(recursive=True) if fnmatchcase(entry.path, self.path)]
        return [self._at(path) for path in matches if "**" in self.path or path.count("/") == depth]

    def open(self) -> pa.NativeFile:
        """For reading at any position, with no decompression."""
        return self.filesystem.open_input_file(self.path)

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    def make_folder(self) -> None:
        if not self.scheme:  # object stores have no folders to make
            os.makedirs(self.path, exist_ok=True)

    @contextmanager
    def create(self, scratch: Location | None = None) -> Iterator[pa.NativeFile]:
        """Write the file so that it appears, or replaces the old one, only when it is whole.

        Until then it is hidden in its folder, or in `scratch`, a folder on the same filesystem.
        """
        partial = (scratch or self.parent) / f".ratecast-{uuid.uuid4().hex}.partial"
        with naming_full_disk(self.parent):
            self.parent.make_folder()
            try:
                with self.filesystem.open_output_stream(partial.path, compression=None) as file:
                    yield file
                if not self.scheme:  # else a power cut could leave the new name with no content
                    with open(partial.path, "rb+") as written:
                        os.fsync(written)
                partial.move_to(self)
            except BaseException:
                with suppress(OSError):
                    self.filesystem.delete_file(partial.path)
                raise

    def write_bytes(self, content: bytes) -> None:
        if self.scheme:  # an upload appears whole or not at all
            with self.filesystem.open_output_stream(self.path, compression=None) as file:
                file.write(content)
            return
        with self.create() as file:
            file.write(content)

    def move_to(self, target: Location) -> None:
        self.filesystem.move(self.path, target.path)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            (self.filesystem.delete_dir if self.is_folder() else self.filesystem.delete_file)(self.path)

    def _at(self, path: str) -> Location:
        return Location(path, self.scheme, self.options)


@contextmanager
def naming_full_disk(folder: Location) -> Iterator[None]:
    """Arrow's error does not say which disk is full."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or error.filename:
            raise
        visible = re.split(r"/(?:\.ratecast-|generation-\d{19})", folder.path)[0]
        raise OSError(error.errno, os.strerror(error.errno), visible) from None
