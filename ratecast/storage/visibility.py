"""Whether a worker on another machine sees the same storage as the command that started it."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from ratecast import __version__
from ratecast.errors import InputError
from ratecast.storage.location import Location
from ratecast.storage.manifests import MANIFEST
from ratecast.storage.store import Generation

MARK = ".ratecast-mark"


@contextmanager
def marked(generation: Location) -> Iterator[None]:
    """A generation's name is unique, so whoever finds a file in it has found this very folder."""
    (generation / MARK).write_bytes(__version__.encode())
    yield
    (generation / MARK).delete()


def check_sees_marked(generation: Location) -> None:
    release = _read(generation, MARK).decode()
    if release != __version__:
        raise InputError(f"The worker on {socket.gethostname()} has ratecast {__version__}. Install {release} there.")


def check_sees(stored: Generation) -> None:
    _read(stored.folder, MANIFEST)


def _read(generation: Location, name: str) -> bytes:
    try:
        return (generation / name).read_bytes()
    except (OSError, pa.ArrowException) as error:
        cause = "it is not there" if isinstance(error, FileNotFoundError) else " ".join(str(error).split())
        raise InputError(
            f"The worker on {socket.gethostname()} cannot see {generation.parent.uri}: {cause}. Use a filesystem "
            "that every node mounts at the same path, or an object store that every node has credentials for."
        ) from None
