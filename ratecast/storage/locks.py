"""Locks that end with their process, however it ends. Object stores have none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ratecast.errors import InputError
from ratecast.storage.location import Location


class BusyError(InputError):
    """Another command holds the lock."""


@contextmanager
def holding(lock: Location) -> Iterator[None]:
    """Lock a local file, without waiting. It is made if it is missing, and it stays."""
    from filelock import FileLock, Timeout

    lock.parent.make_folder()
    try:
        held = FileLock(lock.path, blocking=False).acquire()
    except Timeout:
        raise BusyError(f"Another command is writing to {lock.parent}. Wait, or choose another --out.") from None
    with held:
        yield


@contextmanager
def exclusive(folder: Location, name: str) -> Iterator[None]:
    """Refuse any other command that asks for this `name` in `folder`. A new folder goes again if it stays empty."""
    if folder.scheme:
        yield
        return
    is_new, lock = not folder.exists(), folder / f".ratecast-{name}.lock"
    if not is_new and not folder.is_folder():
        raise InputError(f"{folder} is a file. Give --out a new folder.")
    with holding(lock):
        try:
            yield
        finally:
            with suppress(OSError):
                os.unlink(lock.path)
                if is_new:
                    os.rmdir(folder.path)
