"""`fetch`: download a public dataset and check it."""

import io
import posixpath
import zipfile
from http.client import HTTPException
from typing import Unpack
from urllib.request import Request as HttpRequest
from urllib.request import urlopen

from ratecast import __version__
from ratecast.dataset.public import DATASETS, Download
from ratecast.errors import InputError, RatecastError, suggest
from ratecast.pipeline.request import Options, Path, Request
from ratecast.pipeline.results import Files
from ratecast.progress import log, progress
from ratecast.storage.location import Location
from ratecast.storage.scratch import staged

MAX_BYTES = 1 << 29
TIMEOUT_SECONDS = 30


def fetch(name: str, out: Path | None = None, mirror: str | None = None, **options: Unpack[Options]) -> Files:
    """Put a dataset's files into the folder `out`, by default `data/NAME`. `mirror` is another address for them."""
    Request.of(options)
    if name not in DATASETS:
        raise InputError(f"Unknown dataset '{name}'. {suggest(name, DATASETS)}")
    dataset, folder = DATASETS[name], Location.of(out or f"data/{name}")
    log.info(f"Terms of {name}: {dataset.terms}")
    files: dict[str, bytes] = {}
    for download in dataset.downloads:
        files[download.name] = content = _obtain(download, (mirror or dataset.address).rstrip("/"), folder)
        if download.name.endswith(".zip"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                files |= {
                    posixpath.basename(own.filename): archive.read(own)
                    for own in archive.infolist()
                    if not own.is_dir()
                }
    missing = {own: content for own, content in files.items() if not (folder / own).exists()}
    for own in files.keys() - missing.keys():
        if (folder / own).read_bytes() != files[own]:
            raise InputError(f"{folder / own} exists, and differs from the published file. Choose another --out.")
    if missing:
        with staged(folder, "fetch") as stage:
            for own, content in missing.items():
                (stage / own).write_bytes(content)
    return Files(str(folder), sorted(files))


def _obtain(download: Download, address: str, folder: Location) -> bytes:
    kept = folder / download.name
    if kept.exists() and download.checksum_of(content := kept.read_bytes()) == download.checksum:
        return content
    url, received = f"{address}/{download.name}", bytearray()
    try:
        request = HttpRequest(url, headers={"User-Agent": f"ratecast/{__version__}"})
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response, progress(f"Downloading {download.name}") as advance:
            while len(received) <= MAX_BYTES and (block := response.read(1 << 20)):
                received += block
                advance(len(received), "bytes")
    except (OSError, HTTPException, ValueError) as error:
        raise RatecastError(
            f"Cannot download {url}: {error}. Try again, or give another address with --mirror."
        ) from None
    if (found := download.checksum_of(content := bytes(received))) != download.checksum:
        raise RatecastError(f"{url} has checksum {found}, not the published {download.checksum}. Nothing was saved.")
    return content
