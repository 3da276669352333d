"""A stored thing: a folder of immutable generations, and a manifest that points at the current one."""

import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from ratecast.errors import InputError
from ratecast.storage import manifests
from ratecast.storage.fingerprints import checksum
from ratecast.storage.location import PARTIAL, Location, naming_full_disk
from ratecast.storage.locks import holding
from ratecast.storage.manifests import MANIFEST, Kind, Manifest, damaged

CHECKPOINT = "checkpoint"  # a store of its own, inside a model's
REPORT = "report.html"  # of a model
LOCK = ".ratecast-lock"
GENERATION = re.compile(r"generation-(\d{19})-[0-9a-f]{8}")
OWN_NAMES = re.compile(f"{GENERATION.pattern}|{re.escape(LOCK)}")
ABANDONED_AFTER = timedelta(days=7)


@dataclass(frozen=True)
class Generation:
    """One whole, committed result."""

    folder: Location
    manifest: Manifest

    def files(self, prefix: str) -> list[Location]:
        """The committed files whose names start with `prefix`, in order."""
        return [self.folder / name for name in sorted(self.manifest["files"]) if name.startswith(prefix)]

    def verified(self, file: Location) -> Location:
        """`file`, after checking it against its checksum, if it has one."""
        name = file.path[len(self.folder.path) + 1 :]
        written = self.manifest["files"][name].get("crc32")
        if written is not None and written != checksum(file):
            raise damaged(self.manifest["kind"], self.folder.parent, f"{name} has changed since it was written")
        return file


class Store:
    def __init__(self, folder: Location, kind: Kind) -> None:
        self.folder, self.kind = folder, kind

    def manifest(self) -> Manifest | None:
        """The manifest, of whatever kind of stored thing; None if the folder has none that ratecast wrote."""
        return manifests.find(self.folder)

    def is_claimed(self) -> bool:
        """Whether ratecast has written here, even if it never finished."""
        return self.folder.is_folder() and any(OWN_NAMES.fullmatch(entry.base_name) for entry in self.folder.entries())

    def open(self) -> Generation:
        """The current generation, whole. A model's content is checked here, and the others' by whoever reads it."""
        return self._whole(manifests.read(self.folder, self.kind))

    def check_writable(self) -> None:
        """Refuse a folder that holds anything but this kind of stored thing."""
        if self.folder.exists() and not self.folder.is_folder():
            raise InputError(f"{self.folder} is a file. Give --out a new folder.")
        manifest = self.manifest()
        if manifest is not None:
            manifests.check_kind_and_version(self.folder, manifest, self.kind)
            return
        foreign = [entry.base_name for entry in self.folder.entries() if not entry.base_name.startswith(".ratecast-")]
        if self.is_claimed():  # ours, though never finished or with a damaged manifest
            own = MANIFEST, CHECKPOINT, REPORT
            foreign = [name for name in foreign if name not in own and not OWN_NAMES.fullmatch(name)]
        if foreign:
            raise InputError(
                f"{self.folder} holds '{foreign[0]}', which ratecast did not write. Give --out a new or empty folder."
            )

    @contextmanager
    def writing(self) -> Iterator[Location]:
        """Claim the folder and yield a new generation's, which is removed unless it is committed."""
        self.check_writable()
        is_new = not self.folder.exists()
        generation = self.new_generation()
        with naming_full_disk(self.folder), self.lock():
            try:
                self.sweep()
                yield generation
            finally:
                if (self.manifest() or {}).get("generation") != generation.name:
                    generation.delete()
                if is_new and all(entry.base_name == LOCK for entry in self.folder.entries()):
                    self.folder.delete()

    def made_from(self, origin: dict[str, Any]) -> Generation | None:
        """The current generation, if it is whole and its manifest has all of `origin`.

        After a rollback it also stands for the withdrawn one, which would otherwise be made again at once.
        """
        with suppress(InputError):
            stored = self.open()
            withdrawn = stored.manifest.get("withdrawn")
            for manifest in (stored.manifest, withdrawn and manifests.find(self.folder / withdrawn)):
                if manifest and all(manifest.get(key) == value for key, value in origin.items()):
                    return stored
        return None

    def new_generation(self) -> Location:
        return self.folder / f"generation-{time.time_ns():019d}-{uuid.uuid4().hex[:8]}"

    def draft(self, generation: Location, content: dict[str, Any]) -> Generation:
        """`generation` as it would be if it were committed."""
        previous = None if self.kind == "checkpoint" else (self.manifest() or {}).get("generation")
        return Generation(generation, manifests.describe(self.kind, generation, previous, content))

    def commit(self, generation: Location, content: dict[str, Any]) -> Generation:
        """Point the manifest at `generation`. The one before it stays, except for a checkpoint."""
        new = self.draft(generation, content)
        manifests.write(generation, new.manifest)  # for a rollback
        manifests.write(self.folder, new.manifest)
        self._prune(keep={generation.name, new.manifest["previous"]})
        return new

    @contextmanager
    def rolling_back(self, undo: bool) -> Iterator[Generation]:
        """Yield the previous generation, or with `undo` the withdrawn one, if it is whole. Then make it current.

        A second rollback is refused: one that is repeated by mistake must not bring the withdrawn generation back.
        """
        manifests.read(self.folder, self.kind)  # the lock would make a folder where there is none
        with self.lock():
            current = manifests.read(self.folder, self.kind)
            name = current.get("withdrawn" if undo else "previous")
            if name is None:
                advice = " It has been rolled back already, which --undo reverses." * ("withdrawn" in current)
                raise InputError(f"{self.folder} holds no {'withdrawn' if undo else 'earlier'} {self.kind}.{advice}")
            links = {"previous": None, "previous" if undo else "withdrawn": current["generation"]}
            restored = self._whole(manifests.sealed(manifests.read(self.folder / name, self.kind) | links))
            yield restored
            manifests.write(self.folder, restored.manifest)

    def clear(self) -> None:
        """Delete what ratecast wrote here, and the folder if that was all."""
        if self.manifest() is not None:
            (self.folder / MANIFEST).delete()
        if self.folder.is_folder():
            for entry in self.folder.entries():
                if GENERATION.fullmatch(entry.base_name) or entry.base_name.startswith(".ratecast-"):
                    (self.folder / entry.base_name).delete()
            if not self.folder.entries():
                self.folder.delete()

    def sweep(self) -> None:
        """Delete what killed commands left, which may be filling the disk."""
        current, is_locked = (self.manifest() or {}).get("generation"), not self.folder.scheme
        for left in (self.folder / entry.base_name for entry in self.folder.entries()):
            if GENERATION.fullmatch(left.name):
                # Object stores have no lock, so a young, uncommitted generation may be another writer's.
                is_abandoned = is_locked or datetime.now(UTC) - written_at(left.name) > ABANDONED_AFTER
                may_be_wanted = self.kind != "checkpoint" and (left / MANIFEST).exists()  # as the previous one
                if is_abandoned and left.name != current and not may_be_wanted:
                    left.delete()
            elif is_locked and PARTIAL.fullmatch(left.name):
                left.delete()

    def _prune(self, keep: set[str | None]) -> None:
        self.sweep()
        for entry in self.folder.entries():
            old = self.folder / entry.base_name
            if GENERATION.fullmatch(old.name) and old.name not in keep and (old / MANIFEST).exists():
                old.delete()

    @contextmanager
    def lock(self) -> Iterator[None]:
        if self.folder.scheme:
            (self.folder / LOCK).write_bytes(b"")  # only marks the folder as ours
        with nullcontext() if self.folder.scheme else holding(self.folder / LOCK):
            yield

    def _whole(self, manifest: Manifest) -> Generation:
        generation = Generation(self.folder / manifest["generation"], manifest)
        sizes = manifests.sizes(generation.folder)
        for name, written in manifest["files"].items():
            if sizes.get(name) != written["bytes"]:
                cause = "has changed since it was written" if name in sizes else "is missing"
                raise damaged(self.kind, self.folder, f"{name} {cause}")
            if self.kind == "model":
                generation.verified(generation.folder / name)
        return generation


def written_at(generation: str) -> datetime:
    return datetime.fromtimestamp(int(generation.split("-")[1]) / 1e9, UTC)
