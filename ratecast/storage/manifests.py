"""A manifest: what kind of thing is stored, in which format, and the files that make it whole."""

import json
import re
import sys
import zlib
from contextlib import suppress
from typing import Any, Literal

from ratecast.errors import InputError
from ratecast.storage.fingerprints import checksum
from ratecast.storage.location import Location

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
LIBRARIES = ("ratecast", "numpy", "pyarrow", "torch", "duckdb", "gensim", "ray", "pyspark")

Kind = Literal["dataset", "checkpoint", "model"]
Manifest = dict[str, Any]


def describe(kind: Kind, generation: Location, previous: str | None, content: dict[str, Any]) -> Manifest:
    """The manifest of the files that are now in `generation`."""
    files = {name: {"bytes": size} for name, size in sizes(generation).items()}
    # An object store checks its own content, and a checkpoint's writers record their own checksums.
    if kind == "model" or (kind == "dataset" and not generation.scheme):
        for name, entry in files.items():
            entry["crc32"] = checksum(generation / name)
    manifest = {
        "written_by": "ratecast",
        "kind": kind,
        "format_version": FORMAT_VERSION,
        "generation": generation.name,
        "previous": previous,
        **json.loads(json.dumps(content)),
        "libraries": {name: str(sys.modules[name].__version__) for name in LIBRARIES if name in sys.modules},
        "files": files,
    }
    return sealed(manifest)


def sealed(manifest: Manifest) -> Manifest:
    """With the checksum of all its other keys."""
    text = json.dumps({key: manifest[key] for key in sorted(manifest) if key != "crc32"})
    return manifest | {"crc32": zlib.crc32(text.encode())}


def sizes(generation: Location) -> dict[str, int]:
    """Of the files that a manifest lists, by name."""
    entries = [entry for entry in generation.entries(recursive=True) if entry.is_file]
    named = {entry.path[len(generation.path) + 1 :]: entry.size for entry in entries}
    return {name: size for name, size in named.items() if name != MANIFEST and not re.search(r"(^|/)[._]", name)}


def write(folder: Location, manifest: Manifest) -> None:
    (folder / MANIFEST).write_bytes(json.dumps(manifest, indent=1).encode())


def find(folder: Location) -> Manifest | None:
    """Unchecked, and of whatever kind; None if the folder has none that ratecast wrote."""
    file = folder / MANIFEST
    if not folder.is_folder() or not file.exists():
        return None
    with suppress(ValueError):
        manifest = json.loads(file.read_bytes())
        if isinstance(manifest, dict) and manifest.get("written_by") == "ratecast":
            return manifest
    return None


def read(folder: Location, kind: Kind) -> Manifest:
    """The folder's manifest, or an error that says why it cannot be trusted."""
    manifest = find(folder)
    if manifest is None:
        if not folder.exists():
            raise InputError(f"There is no {kind} at {folder}: it does not exist.")
        if folder.is_folder() and (folder / MANIFEST).exists():
            raise damaged(kind, folder, f"{MANIFEST} is unreadable, or is not ratecast's")
        raise InputError(f"{folder} is not a finished {kind}: it has no {MANIFEST}.")
    check_kind_and_version(folder, manifest, kind)
    if manifest.get("crc32") != sealed(manifest)["crc32"]:
        raise damaged(kind, folder, f"{MANIFEST} has been altered")
    return manifest


def check_kind_and_version(folder: Location, manifest: Manifest, kind: Kind) -> None:
    version = manifest.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {version}, and this ratecast reads up to {FORMAT_VERSION}: "
            "a newer release wrote it. Upgrade ratecast."
        )
    if manifest.get("kind") != kind:
        raise InputError(f"{folder} holds a {manifest.get('kind')}, not a {kind}. Name another folder.")


def damaged(kind: str, folder: Location, cause: str) -> InputError:
    return InputError(f"The {kind} in {folder} is damaged: {cause}. Restore a copy, or make it again.")
