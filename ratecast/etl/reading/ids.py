"""Other spellings of an id, as a spreadsheet or a pandas column with a gap leaves them: 109.0, 1,296, 1.2E+15."""

from dataclasses import dataclass
from unicodedata import is_normalized, normalize

import pyarrow as pa
import pyarrow.compute as pc

from ratecast.errors import InputError
from ratecast.etl.reading.table import Table
from ratecast.etl.reading.values import all_bytes_within, as_ids, as_text, is_text

FLOAT = r"^(-?(?:0|[1-9]\d*))[.,]0{1,2}$"  # not 1.000, which may be a thousand
MARK = r"[,. '\x{a0}\x{202f}]"
GROUPED = rf"^[1-9]\d{{0,2}}((,\d{{3}})+|({MARK}\d{{3}}){{1,2}})$"
FORMULA = r'^="(.*)"$'  # how exports keep a spreadsheet from taking 0042 for a number
ROUNDED = r"^\d([.,]\d+)?[eE]\+\d\d$"
EXACT = "If they are meant so, pass --set data.exact_ids=true."


@dataclass(frozen=True)
class IdColumn:
    """How one column's cells become ids: settled by its first rows, so that every batch is read alike."""

    table: str
    spelling: str | None = None  # FLOAT, FORMULA or GROUPED
    note: str = ""

    @classmethod
    def of(cls, table: Table, at: int, exact: bool = False) -> "IdColumn":
        if exact or not is_text(table.head[at]):
            return cls(table.name)
        first = as_text(table.head[at]).drop_null()
        refuse_rounded(first, table.name)
        # A sorted column may show no thousand in its first rows.
        for spelling, fitting in [(FLOAT, FLOAT), (FORMULA, FORMULA), (GROUPED, rf"{GROUPED}|^(0|[1-9]\d?\d?)$")]:
            if pc.all(pc.match_substring_regex(first, fitting)).as_py():
                return cls(table.name, spelling, note_of(first, as_digits(first, spelling)))
        return cls(table.name)

    def read(self, cells: pa.Array) -> pa.Array:
        ids = as_ids(cells, self.table)
        if self.spelling is None or are_digits(ids):
            return ids
        ids = as_digits(ids, self.spelling)
        if not are_digits(ids):
            refuse_rounded(ids, self.table)
            if self.spelling == FLOAT and len(odd := ids.filter(pc.match_substring_regex(ids, r"^\d+[.,]\d+$"))):
                raise InputError(f"{self.table} has ids like '1.0', as if saved as floats, and '{odd[0]}'. {EXACT}")
        return ids


def are_digits(ids: pa.Array) -> bool:
    return all_bytes_within(ids, "0", "9")


def are_ascii(ids: pa.Array) -> bool:
    return all_bytes_within(ids, "\0", "\x7f")


def as_digits(ids: pa.Array, spelling: str) -> pa.Array:
    """Those that have the spelling lose it."""
    coded = ids.dictionary_encode()
    if spelling != GROUPED:
        return as_text(pc.replace_substring_regex(coded.dictionary, spelling, r"\1")).take(coded.indices)
    bare = pc.replace_substring_regex(coded.dictionary, MARK, "")
    return pc.if_else(pc.match_substring_regex(coded.dictionary, GROUPED), bare, coded.dictionary).take(coded.indices)


def in_other_form(ids: pa.Array) -> pa.Array:
    """Unicode has two spellings of `é`, and macOS often writes the other. Null for an id that is all ASCII."""
    coded = pc.if_else(pc.string_is_ascii(ids), None, ids).dictionary_encode()
    others = [normalize("NFD" if is_normalized("NFC", own) else "NFC", own) for own in coded.dictionary.to_pylist()]
    return pa.array(others, ids.type).take(coded.indices)


def note_of(given: pa.Array, read: pa.Array) -> str:
    at = pc.not_equal(given, read).index(True).as_py()
    return "" if at < 0 else f"ids were saved as floats or formatted numbers: '{given[at]}' is read as '{read[at]}'"


def refuse_rounded(ids: pa.Array, table: str) -> None:
    if len(rounded := ids.filter(pc.match_substring_regex(ids, ROUNDED))):
        raise InputError(
            f"{table} has ids such as '{rounded[0]}': a spreadsheet has turned them into floats, and may have lost "
            f"digits. Export them again, with the column as text. {EXACT}"
        )
