"""Hidden folders for unfinished work. The next command deletes those that a killed one left."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ratecast.storage.location import Location, naming_full_disk
from ratecast.storage.locks import BusyError, exclusive, holding

PREFIX, LOCK, WORK = ".ratecast-scratch-", "lock", "work"
YOUNG_SECONDS = 600


@contextmanager
def scratch_folder(parent: Location) -> Iterator[Location]:
    """An empty, private folder below `parent`, which lasts as long as the block."""
    home = parent / f"{PREFIX}{uuid.uuid4().hex}"
    if parent.scheme:
        try:
            yield home
        finally:
            home.delete()
        return
    _sweep(parent)
    with naming_full_disk(parent):
        Path(home.path).mkdir(mode=0o700, parents=True)
        try:
            with holding(home / LOCK):
                (home / WORK).make_folder()
                yield home / WORK
        finally:
            shutil.rmtree(home.path, ignore_errors=True)


@contextmanager
def staged(folder: Location, name: str) -> Iterator[Location]:
    """For files that belong together: none moves from the yielded folder into `folder` until all are whole.

    Meanwhile, another command that stages under this `name` is refused.
    """
    with exclusive(folder, name), scratch_folder(folder) as stage:
        yield stage
        # A hidden record of the files goes first, so that a kill leaves none of them that it lacks.
        for file in sorted(stage.files(), key=lambda file: not file.name.startswith(".ratecast-")):
            file.move_to(folder / file.name)


def _sweep(parent: Location) -> None:
    for left in Path(parent.path).glob(PREFIX + "[0-9a-f]" * 32):
        with suppress(BusyError, OSError):  # a running command's, or another user's
            # A young one with no WORK may be one that its owner has yet to lock.
            if not left.is_symlink() and ((left / WORK).exists() or time.time() - left.stat().st_mtime > YOUNG_SECONDS):
                with holding(Location.of(left / LOCK)):
                    shutil.rmtree(left)
