"""Files that hold several tables: zip archives, and workbooks. `FILE/NAME` chooses one."""

import inspect
import json
import re
import subprocess
import sys
import zipfile
from fnmatch import fnmatchcase

from ratecast.errors import InputError, suggest
from ratecast.etl.reading import sheets
from ratecast.etl.reading.streams import Stream, check_unpacked
from ratecast.etl.reading.table import plain
from ratecast.storage.location import Location

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_MEMBERS = 1000
MAX_WORKBOOK_BYTES = 256 << 20
NOT_A_TABLE = re.compile(r"(^|/)(\.[^/.]|~\$|_[^=/]*(/|$)|(readme|licen[cs]e|desktop\.ini|thumbs\.db)[^/]*$)|/$", re.I)


def split_member(where: Location) -> tuple[Location, str | None]:
    """`data.zip/ratings.csv` as the archive and the name within it."""
    for end in re.finditer(rf"\.(zip|{'|'.join(own[1:] for own in WORKBOOKS)})/", where.path, re.IGNORECASE):
        outer = Location(where.path[: end.end() - 1], where.scheme, where.options)
        if outer.info().is_file:
            return outer, where.path[end.end() :]
    return where, None


def members(file: Location, chosen: str | None, what: str) -> list[Stream]:
    """The archive's files, or those that `chosen` names: a file, a folder or a pattern."""
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {file}: {error}") from None
    check_unpacked(file, file.info().size, sum(entry.file_size for entry in entries))
    tables = {own.filename: own for own in entries if own.file_size and not NOT_A_TABLE.search(own.filename)}
    names = _narrowed(sorted(tables), chosen, what, str(file))
    if len(names) > MAX_MEMBERS:
        raise InputError(f"{file} holds {len(names):,} files; the limit is {MAX_MEMBERS:,}. Unpack it first.")
    for entry in map(tables.__getitem__, names):
        if entry.flag_bits & 0x61 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{file} has a password, or is packed by an unusual method. Unpack it first.")
    return [Stream(file, name, entry=tables[name]) for name in names]


def worksheets(workbook: Stream, chosen: str | None, what: str) -> list[Stream]:
    """The sheets that have cells, as CSV. A hidden one is read only if it is chosen."""
    with workbook.open() as stream:
        content = stream.read(MAX_WORKBOOK_BYTES + 1)
    if len(content) > MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{workbook} is over {MAX_WORKBOOK_BYTES >> 20} MiB, the limit for a workbook. Save it as CSV."
        )
    # As text, since on a Spark executor the module is no file. -P keeps the working folder out of its imports.
    command = [sys.executable, "-P", "-c", inspect.getsource(sheets), chosen or ""]
    done = subprocess.run(command, input=content, capture_output=True)
    if done.returncode:
        cause = f"it needs over {sheets.MAX_MEMORY >> 30} GiB of memory, the limit; a far stray cell can cause that"
        if done.returncode == sheets.UNREADABLE:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
        raise InputError(f"Cannot read the workbook {workbook}: {cause}. Save its table as CSV.")
    texts: dict[str, str] = json.loads(done.stdout)
    inside = f"{workbook.member}/" if workbook.member else ""
    names = _narrowed(list(texts), chosen, what, str(workbook))
    return [Stream(workbook.file, inside + name, texts[name].encode()) for name in names]


def _narrowed(names: list[str], chosen: str | None, what: str, holder: str) -> list[str]:
    if chosen is None:
        return [name for name in names if plain(name.rpartition("/")[2].partition(".")[0]) == plain(what)] or names
    found = [name for name in names if f"{name}/".startswith(f"{chosen}/") or fnmatchcase(name, chosen)]
    if not found:
        raise InputError(f"{holder} has no table '{chosen}'. {suggest(chosen, names)}")
    return found
