"""Other spellings of an id, as a spreadsheet or a pandas column with a gap leaves them: 109.0, 1,296, 1.2E+15."""

from dataclasses import dataclass
from functools import reduce
from unicodedata import is_normalized, normalize

import pyarrow as pa
import pyarrow.compute as pc

from ratecast.errors import InputError
from ratecast.etl.reading.table import Table
from ratecast.etl.reading.values import all_bytes_within, are_missing, as_ids, as_text, is_text

FLOAT = r"^(-?(?:0|[1-9]\d*))[.,]0{1,2}$"  # not 1.000, which may be a thousand
MARK = r"[,. '\x{a0}\x{202f}]"
GROUPED = rf"^[1-9]\d{{0,2}}((,\d{{3}})+|({MARK}\d{{3}}){{1,2}})$"
FORMULA = r'^="(.*)"$'  # how exports keep a spreadsheet from taking 0042 for a number
ROUNDED = r"^\d([.,]\d+)?[eE]\+\d\d$"
SPELLINGS = {  # what is undone in a column whose first ids fit a pattern. Later rows may be from another export
    (FLOAT,): FLOAT,
    (FORMULA,): FORMULA,
    (GROUPED, FLOAT): rf"{GROUPED}|^(0|[1-9]\d?\d?)$",  # a sorted column may show no thousand in its first rows
    (FORMULA, FLOAT): r"^\d+$",
}
FAILED_FORMULAS = ["#N/A", "#REF!", "#VALUE!", "#NAME?"]
EXACT = "If they are meant so, pass --set data.exact_ids=true."


@dataclass(frozen=True)
class IdColumn:
    """How one column's cells become ids: settled by its first rows, so that every batch is read alike."""

    table: str
    spellings: tuple[str, ...] | None = None  # those that are undone; None takes every id as it stands
    note: str = ""

    @classmethod
    def of(cls, table: Table, at: int, exact: bool = False) -> IdColumn:
        if exact or not is_text(table.head[at]):
            return cls(table.name)
        first = _without_errors(as_text(table.head[at])).drop_null()
        refuse_rounded(first, table.name)
        numbers = first.filter(pc.invert(are_missing(first)))
        for spellings, fitting in SPELLINGS.items():
            if pc.all(pc.match_substring_regex(numbers, fitting)).as_py():
                notes = [note_of(first, reduce(as_digits, spellings, first))]
                notes += [f"'{odd}' is an id like any other" for odd in first.filter(are_missing(first))[:1]]
                return cls(table.name, spellings, "; ".join(filter(None, notes)))
        return cls(table.name, ())

    def read(self, cells: pa.Array) -> pa.Array:
        ids = as_ids(cells, self.table)
        if self.spellings is None or are_digits(ids):
            return ids
        if self.spellings:
            ids = reduce(as_digits, self.spellings, _without_errors(ids))
        if not all_bytes_within(ids, ",", "~"):  # so there may be a plus sign
            refuse_rounded(ids, self.table)
        if self.spellings == (FLOAT,) and not are_digits(ids):
            for odd in ids.filter(pc.match_substring_regex(ids, r"^\d+[.,]\d+$"))[:1]:
                raise InputError(f"{self.table} has ids like '1.0', as if saved as floats, and '{odd}'. {EXACT}")
        return ids


def _without_errors(ids: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(ids, pa.array(FAILED_FORMULAS)), None, ids)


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
    signed = ids.filter(pc.match_substring(ids, "+"))
    if len(rounded := signed.filter(pc.match_substring_regex(signed, ROUNDED))):
        raise InputError(
            f"{table} has ids such as '{rounded[0]}': a spreadsheet has turned them into floats, and may have lost "
            f"digits. Export them again, with the column as text. {EXACT}"
        )
