"""Plain tables have no manifest, so a small file beside them records which are ratecast's, and their origin."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

from ratecast.errors import InputError
from ratecast.storage.fingerprints import checksum
from ratecast.storage.location import Location
from ratecast.storage.scratch import staged
from ratecast.storage.tables import check_output, write_output


class Written:
    """The record of one output file, and of the files that are written with it, in the same folder."""

    def __init__(self, file: Location) -> None:
        self.file, self.record = file, file.parent / f".ratecast-{file.name}.json"
        self._stage: Location | None = None
        self._made: dict[str, int] = {}  # the checksums of what this object wrote

    @property
    def finished(self) -> dict[str, Any]:
        return self._load()[1]

    def may_replace(self, file: Location) -> bool:
        """Whether there is nothing to lose: the file is missing, empty, or just as ratecast wrote it."""
        if file.is_folder():
            return False
        return not file.exists() or not file.info().size or checksum(file) in self._load()[0].get(file.name, [])

    def check_writable(self) -> None:
        if not self.file.exists() or self.file.is_folder():
            check_output(self.file, [])
        elif not self.may_replace(self.file):
            raise InputError(
                f"{self.file} exists, and ratecast did not write it, or it has been changed since. "
                "Remove it, or choose another --out."
            )

    def check_replaceable(self, names: Sequence[str]) -> None:
        for file in (self.file.parent / name for name in names):
            if not self.may_replace(file):
                raise InputError(f"{file} was not written by this command, or has changed. Move it, or change --out.")

    @contextmanager
    def together(self) -> Iterator[Location]:
        """What is written in the block, or into the yielded folder, appears only at its end. A rival is refused."""
        if self._stage:
            yield self._stage
            return
        with staged(self.file.parent, self.file.name) as stage:
            self._stage = stage
            try:
                yield stage
                self._record(stage)
            finally:
                self._stage = None

    def write(self, file: Location, table: pa.Table) -> None:
        batches = table.to_batches(1 << 18) or [pa.RecordBatch.from_pylist([], table.schema)]
        with self.together() as stage:
            write_output(stage / file.name, batches, ids=["user", "item"])

    def write_text(self, file: Location, text: str) -> None:
        if file.exists() and file.read_bytes() == text.encode() and self.may_replace(file):
            return
        with self.together() as stage:
            (stage / file.name).write_bytes(text.encode())

    def finish(self, origin: Any, result: Any) -> None:
        """Note what the file was made from. If a rival has replaced it since, the note matches nothing."""
        made = self._made.get(self.file.name) or checksum(self.file)
        with staged(self.file.parent, self.file.name) as stage:
            self._save(stage, self._load()[0], {"origin": origin, "result": result, "checksum": made})

    def result(self, origin: Any) -> Any:
        """What `finish` stored, if the file is still the one that was made from `origin`."""
        finished = self.finished
        is_current = origin is not None and finished.get("origin") == origin and self.file.exists()
        return finished["result"] if is_current and finished["checksum"] == checksum(self.file) else None

    def _record(self, stage: Location) -> None:
        """Each file's old checksum stays beside its new one, for a kill may come before the file moves."""
        checksums = self._load()[0]
        for new in stage.files():
            old, self._made[new.name] = self.file.parent / new.name, checksum(new)
            checksums[new.name] = [self._made[new.name], *([checksum(old)] if old.exists() else [])]
        self._save(stage, checksums, {})

    def _load(self) -> tuple[dict[str, list[int]], dict[str, Any]]:
        with suppress(ValueError, TypeError, OSError):
            checksums, finished = json.loads(self.record.read_bytes())
            return checksums, finished
        return {}, {}

    def _save(self, stage: Location, checksums: dict[str, list[int]], finished: dict[str, Any]) -> None:
        (stage / self.record.name).write_bytes(json.dumps([checksums, finished]).encode())
