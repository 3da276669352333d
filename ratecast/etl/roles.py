"""Which column plays which role: as the user says, else by the header's names, else by position."""

import re
from collections.abc import Mapping, Sequence
from itertools import product

from ratecast.errors import InputError, suggest
from ratecast.etl.reading.ids import IdColumn
from ratecast.etl.reading.table import Table, plain


def _id_names(nouns: str) -> list[set[str]]:
    """Best first: a column named as an id wins over a bare noun, and that over a name or title."""
    words = nouns.split()
    ids = {name for word in words for name in (f"{word}id", f"id{word}", f"{word}ids", f"{word}key", f"{word}no")}
    bare = {word + ending for word in words for ending in ("", "s", "code", "number", "idx", "index")}
    return [ids, bare, {word + ending for word in words for ending in ("name", "title")}]


NAMES: dict[str, list[set[str]]] = {
    "user": [
        {"userid", "user"},
        *_id_names("user customer cust reviewer member client visitor viewer reader account person rater profile u"),
    ],
    "item": [
        {"itemid", "item"},
        *_id_names("item movie film book product song track article game anime business recipe show video joke i"),
        {"asin", "parentasin", "isbn", "sku", "title"},
    ],
    "rating": [
        {"rating", "ratings", "bookrating", "movierating", "itemrating", "productrating"}
        | {whose + noun for whose in ("my", "your", "user") for noun in ("rating", "score", "stars")}
        | {"score", "stars", "star", "starrating", "overall", "rate", "ratingvalue", "reviewscore"},
        {"value", "vote", "grade", "label", "preference", "r"},
    ],
    "time": [
        {"timestamp", "time", "ratedat", "ts", "unixtime", "unixreviewtime", "datetime", "ratingtimestamp"},
        {"date", "ratingdate", "daterated", "ratedon", "reviewdate", "reviewtime", "eventtime", "updatedat", "when"},
        {"createdat", "created", "day"},
    ],
    "id": [{"id"}],
    "title": [{"title"}, {"name"}, _id_names("item movie film book product song track article game show")[2]],
    "property": [{"property", "predicate", "relation", "attribute", "key"}],
    "value": [{"value", "object", "tag", "tagname", "keyword"}],
}
ALL_NAMES = frozenset(name for tiers in NAMES.values() for tier in tiers for name in tier)
ROLE_OF = {name: role for role in ("user", "item", "rating", "time") for tier in NAMES[role] for name in tier}
# Plain names that no leftover column is given a role under: times, row numbers, and ids of the rows themselves.
NO_ROLE = re.compile(r".*(time|timestamp|edat)|.*[^i]date|unnamed|index|(row|review|rating|order|event|transaction)id")


def header_names(given: Mapping[str, object]) -> frozenset[str]:
    """The names that mark a row as a header, with those that the user gave."""
    return ALL_NAMES | {plain(name) for name in given.values() if isinstance(name, str) and not name.isdigit()}


def find_given(table: Table, given: Mapping[str, str | None], flag: str) -> dict[str, int]:
    """The columns that the user named. Positions count from 1, or from 0 if one of them is 0."""
    first = 0 if "0" in given.values() else 1
    found = {role: find_column(table, name, flag, first) for role, name in given.items() if name is not None}
    if len(set(found.values())) < len(found):
        raise InputError(f"{flag} gives one column of {table.name} two roles.")
    return found


def find_column(table: Table, name: str, flag: str, first: int = 1) -> int:
    for spell in (str, plain):
        matches = [at for at, own in enumerate(table.names) if table.has_header and spell(own) == spell(name)]
        if len(matches) == 1:
            return matches[0]
    if name.isdecimal() and 0 <= int(name) - first < len(table.names):
        return int(name) - first
    hint = suggest(name, table.names) if table.has_header else f"Give a position from 1 to {len(table.names)}."
    raise InputError(f"{flag} names '{name}', which is not one column of {table.name}. {hint}")


def named_like(table: Table, role: str, taken: Sequence[int] = ()) -> list[int]:
    """The columns whose names fit the role best."""
    names = {at: plain(name) for at, name in enumerate(table.names) if table.has_header and at not in taken}
    tiers = ([at for at, name in names.items() if name in tier] for tier in NAMES[role])
    return next((matches for matches in tiers if matches), [])


def assign_roles(
    table: Table, needed: Sequence[str], given: Mapping[str, str | None], optional: Sequence[str] = ()
) -> dict[str, int]:
    """The position of each needed role's column, and of each optional one that has a column."""
    found = find_given(table, given, "--columns")
    fix = f"Say which is which with --columns {','.join(f'{role}=NAME' for role in needed)}"
    listing = ", ".join(repr(name) for name in table.names[:12]) + ", ..." * (len(table.names) > 12)
    for role in (*needed, *optional):
        matches = [] if role in found else named_like(table, role, list(found.values()))
        if len(matches) > 1:
            rivals = " and ".join(repr(table.names[at]) for at in matches)
            raise InputError(f"In {table.name}, {rivals} could each be the {role}. Choose with --columns {role}=NAME.")
        if matches:
            found[role] = matches[0]
    missing = [role for role in needed if role not in found]
    spare = [at for at, name in enumerate(table.names) if at not in found.values() and name]
    if not table.has_header:
        if len(spare) < len(missing):
            first = "".join(f", the first holding {own.as_py()!r:.80}" for cells in table.head[:1] for own in cells[:1])
            raise InputError(f"{table.name} has {len(table.names)} column(s){first}. It needs {', '.join(needed)}.")
        in_order = missing + [role for role in optional if role not in found and missing]
        return found | dict(zip(in_order, spare, strict=False))
    if len(missing) == len(spare) == 1 and _may_be(missing[0], plain(table.names[spare[0]])):
        return found | {missing[0]: spare[0]}
    if {"item", "rating"} <= set(missing) and len(spare) > 2:
        fix = f"It needs one row per rating, not a users × items grid. {fix}"
    if missing:
        raise InputError(f"Cannot tell the {' or '.join(missing)} column of {table.name}, which has {listing}. {fix}.")
    return found


def _may_be(role: str, name: str) -> bool:
    is_other_id = role == "rating" and name.endswith("id")
    return not (name in ALL_NAMES - {"id", "name"} or NO_ROLE.fullmatch(name) or is_other_id)


def check_same_order(tables: Sequence[tuple[Table, Mapping[str, int]]]) -> None:
    """Of one input, with their roles. A file that was cut in pieces has its header in the first alone."""
    headerless = [own for own in tables if not own[0].has_header]
    for (bare, by_position), (table, roles) in product(headerless[:1], tables):
        if any(roles.get(role) != by_position.get(role) for role in ("user", "item", "rating")):
            positions = ",".join(f"{role}={at + 1}" for role, at in roles.items() if role in NAMES)
            raise InputError(
                f"{bare.name} has no header, and that of {table.name} has the columns in an unusual order. "
                f"Give every file a header; or, if they all have that order, pass --columns {positions}."
            )


def is_other_header(table: Table, roles: Mapping[str, int], cells: Mapping[str, str]) -> bool:
    """Whether a row's cells, by role, are all names of columns, and some the name of another role's."""
    owners = dict.fromkeys(map(plain, table.names), "") | {plain(table.names[at]): role for role, at in roles.items()}
    found = [owners.get(name, ROLE_OF.get(name)) for name in map(plain, cells.values())]
    return None not in found and found != list(cells)


def describe(table: Table, roles: Mapping[str, int], ids: Mapping[str, IdColumn] | None = None) -> str:
    named = (f"{role}={table.names[at] if table.has_header else f'column {at + 1}'}" for role, at in roles.items())
    note = next((f"; {column.note}" for column in (ids or {}).values() if column.note), "")
    return f"{table.name} ({table.form}): {', '.join(named)}{note}"
