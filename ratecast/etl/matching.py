"""Ids that a model is asked about, held against its own. An unknown id gets a guess, which would hide a slip."""

from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from ratecast.config import Data
from ratecast.errors import InputError
from ratecast.etl.reading import ids as id_cells
from ratecast.etl.reading.table import HEAD_ROWS, Table
from ratecast.progress import log

GIVE_HEADER = "Give it a header that says which is the user and which the item."


def check_pairs(
    table: Table, user: int, item: int, users: pa.Array, items: pa.Array, data: Data, fix: str = ""
) -> None:
    """Judge by the first rows whether the columns at `user` and `item` hold ids like a model's `users` and `items`.

    `fix` says how to mend swapped columns in seen items or test ratings, whose ids are stored as they stand.
    """
    first = next((rows for rows in table.batches([user, item]) if len(rows.numbers)), None)
    if first is None:
        return
    asked = [id_cells.as_ids(column[:HEAD_ROWS], table.name) for column in first.columns]
    missed = [
        check_ids(table.name, "user", asked[0], users, data),
        check_ids(table.name, "item", asked[1], items, data),
    ]
    for ids, known in zip(asked, (users, items), strict=True) if fix else []:
        for own in ids.filter(pc.not_equal(ids, with_known_accents(ids, known)))[:1]:
            log.warning(
                f"{table.name} and the ratings spell the accents of '{own}' in different Unicode forms, so it counts "
                "as another id. Save both in the form NFC."
            )
    as_read = sum(map(len, missed))
    if data.columns.user or data.columns.item or as_read < max(2, len(asked[0]) / 100):
        return
    swapped = len(unknown_ids(asked[1], users)) + len(unknown_ids(asked[0], items))
    if swapped > as_read / 10:
        return
    names = [table.names[at] if table.has_header else at + 1 for at in (user, item)]
    fix = fix or "Pass --columns user={1},item={0}; or, to read it as it is, --columns user={0},item={1}.".format(
        *names
    )
    message = (
        f"The user and item columns of {table.name} look swapped: {as_read:,} of the ids in its first "
        f"{len(asked[0]):,} rows are unknown, and {swapped:,} if they change places. {fix}"
    )
    # Where both kinds of id are small numbers, new users look like known items. A header then decides.
    if not table.has_header or min(map(len, missed)) > len(asked[0]) / 2:
        raise InputError(message)
    log.warning(message)


def as_known(ids: pa.Array, known: pa.Array) -> pa.Array:
    """Each id in the spelling that is known, where it is not known as it stands. Clean ids cost next to nothing."""
    if id_cells.are_digits(ids):
        return ids
    return with_known_accents(_as_known_digits(ids, known), known)


def with_known_accents(ids: pa.Array, known: pa.Array) -> pa.Array:
    """Each id in the Unicode form that is known, for tables that are joined by their text."""
    if id_cells.are_ascii(ids):
        return ids
    odd = _absent(pc.unique(ids.filter(pc.invert(pc.string_is_ascii(ids)))), known)
    twins = id_cells.in_other_form(odd)
    twins = pc.if_else(pc.is_in(twins, _absent(twins, known)), None, twins)
    return pc.coalesce(twins.take(pc.index_in(ids, odd)), ids)


def unknown_ids(ids: pa.Array, known: pa.Array) -> pa.Array:
    return _absent(as_known(ids.drop_null(), known), known)


def check_ids(name: str, role: str, ids: pa.Array, known: pa.Array, data: Data) -> pa.Array:
    """Those of a file's first `ids` that are unknown. Say so, and why if a spreadsheet is the cause."""
    if note := id_cells.note_of(ids, _as_known_digits(ids, known)):
        log.info(f"In {name}, {note}")
    unknown = unknown_ids(ids, known)
    if not len(unknown):
        return unknown
    if not data.exact_ids:
        id_cells.refuse_rounded(unknown, name)
    log.info(f"  Unknown {role}s in its first {len(ids):,} rows: {len(unknown):,}, such as {unknown[0].as_py()!r}")
    padded = known.filter(pc.starts_with(known, "0"))
    match = pc.index_in(unknown, pc.utf8_ltrim(padded, "0"))
    if len(match.drop_null()) > len(unknown) / 2:
        own = padded[match.drop_null()[0].as_py()].as_py()
        log.warning(
            f"{name} has '{own.lstrip('0')}' where the ratings have '{own}', so it counts as unknown. "
            "A spreadsheet drops leading zeros: import the column as text."
        )
    return unknown


def _as_known_digits(ids: pa.Array, known: pa.Array) -> pa.Array:
    """`109.0`, `="109"` and `1,296` as `109` and `1296`."""
    spellings = id_cells.FLOAT, id_cells.FORMULA, id_cells.GROUPED
    if not pc.match_substring_regex(ids[:16], "|".join([r"^\d+$", *spellings])).true_count:
        return ids
    bare = reduce(id_cells.as_digits, spellings, ids)
    return pc.if_else(pc.and_not(pc.is_in(bare, known), pc.is_in(ids, known)), bare, ids)


def _absent(ids: pa.Array, known: pa.Array) -> pa.Array:
    found = known.filter(pc.is_in(known, ids))  # hashes the few, and not the many
    return ids.filter(pc.invert(pc.is_in(ids, found)))
