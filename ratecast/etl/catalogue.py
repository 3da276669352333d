"""The item table, or the users': its id and title columns, and the features of the others."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.config import Data
from ratecast.errors import InputError
from ratecast.etl import roles
from ratecast.etl.attributes import Attribute, decide, title_year
from ratecast.etl.matching import with_known_accents
from ratecast.etl.reading import values
from ratecast.etl.reading.ids import IdColumn
from ratecast.etl.reading.sources import open_tables
from ratecast.etl.reading.table import TOTALS, Table, plain
from ratecast.progress import log

MAX_CELLS = 500_000_000  # 2 GB


@dataclass(frozen=True)
class Side:
    """What a table's rows are."""

    role: str
    what: str
    flag: str
    rated: str
    repeated: str  # where a table with several rows per id belongs


ITEMS = Side("item", "items", "--item-columns", "rated items", "goes in through --facts")
USERS = Side("user", "user attributes", "--user-columns", "users with ratings", "cannot be used")


@dataclass(frozen=True)
class ItemTable:
    """One row per item, or per user, as text."""

    name: str
    id_name: str
    ids: pa.Array
    title_name: str | None
    titles: pa.Array  # nulls if there is no title column
    others: dict[str, pa.Array]
    asked_for: list[str]

    def joined_to(self, rated: pa.ChunkedArray) -> ItemTable:
        """With the ratings' spelling of each id, unless the table has that spelling too."""
        ids = with_known_accents(self.ids, rated.combine_chunks())
        return self if ids is self.ids else replace(self, ids=pc.if_else(pc.is_in(ids, self.ids), self.ids, ids))

    def to_table(self) -> pa.Table:
        """As a dataset keeps it, so that the dataset can be prepared again with other facts."""
        about = json.dumps([self.name, self.id_name, self.title_name, self.asked_for])
        return pa.table(
            [self.ids, self.titles, *self.others.values()], [":id", ":title", *self.others], metadata={"about": about}
        )

    @classmethod
    def from_table(cls, table: pa.Table) -> ItemTable:
        name, id_name, title_name, asked_for = json.loads(table.schema.metadata[b"about"])
        ids, titles, *others = (column.combine_chunks() for column in table.columns)
        others_by_name = dict(zip(table.column_names[2:], others, strict=True))
        return cls(name, id_name, ids, title_name, titles, others_by_name, asked_for)


NO_ITEMS = ItemTable("", "", pa.array([], pa.string()), None, pa.array([], pa.string()), {}, [])


@dataclass(frozen=True)
class Catalogue:
    items: pa.Table  # item_id, title, attributes
    tokens: pa.Table  # item_id, token
    attributes: list[Attribute]


def read_items(
    source: Any, data: Data, rated_as: str | None = None, side: Side = ITEMS, like: Mapping[str, str] | None = None
) -> ItemTable:
    """`rated_as` is the name of the ratings' id column, which a column of the same name here joins.

    `like` names the id and title columns of an earlier table, which have the same roles here if they are here.
    """
    settings, like = data.item_columns if side is ITEMS else data.user_columns, like or {}
    given = settings.model_dump(include={"id", "title"})
    known_names = roles.header_names(given | {"rated_as": rated_as}) | roles.header_names(like)
    tables = open_tables(source, side.what, data.encoding, known_names)
    first = tables[0]
    names = [name if first.has_header else f"column {at + 1}" for at, name in enumerate(first.names)]
    counts = Counter(names)
    names = [name if counts[name] == 1 else f"{name} ({at + 1})" for at, name in enumerate(names)]
    found = {role: names.index(name) for role, name in like.items() if name in names}
    found |= roles.find_given(first, given, side.flag)
    found.setdefault("id", _id_column(first, side.role, rated_as, list(found.values())))
    may_have_title = side is ITEMS and "title" not in found and (first.has_header or not like)
    if may_have_title and (title := _title_column(first, found["id"])) is not None:
        found["title"] = title
    log.info(roles.describe(first, found, {"id": IdColumn.of(first, found["id"], data.exact_ids)}))
    columns = _read_whole(tables, found["id"], side, data.exact_ids)
    ignored, used = (
        {roles.find_column(first, name, side.flag) for name in listed} for listed in (settings.ignore, settings.use)
    )
    kept = [at for at in range(len(names)) if at not in ignored and (at in used or at not in found.values())]
    title = found.get("title")
    return ItemTable(
        first.name,
        names[found["id"]],
        columns[found["id"]],
        None if title is None else names[title],
        pa.nulls(len(columns[0]), pa.string()) if title is None else columns[title],
        {names[at]: columns[at] for at in kept},
        [names[at] for at in sorted(used)],
    )


def build_catalogue(table: ItemTable) -> Catalogue:
    decided = [(decide(name, column, name in table.asked_for), column) for name, column in table.others.items()]
    if table.title_name and (year := title_year(table.title_name, table.titles)):
        decided.insert(0, (year, table.titles))
    print_decisions([attribute for attribute, _ in decided])
    matrix = encode(decided, len(table.ids))
    found = [attribute.tokens(column) for attribute, column in decided]
    rows = np.concatenate([np.zeros(0, np.int64), *(rows for rows, _ in found)])
    return Catalogue(
        pa.table({"item_id": table.ids, "title": table.titles, "attributes": as_lists(matrix)}),
        pa.table({"item_id": table.ids.take(rows), "token": pa.chunked_array([own for _, own in found], pa.string())}),
        [attribute for attribute, _ in decided],
    )


def print_decisions(attributes: list[Attribute]) -> None:
    for description, alike in groupby(attributes, Attribute.describe):
        names = [attribute.name for attribute in alike]
        numbered = len(names) > 2 and names[0].startswith("column ")
        log.info(f"  {f'{names[0]} to {names[-1]}' if numbered else ', '.join(names)}: {description}")


def encode(decided: list[tuple[Attribute, pa.Array]], rows: int) -> np.ndarray:
    width = sum(attribute.width for attribute, _ in decided)
    if rows * width > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {width:,} features each are over the limit of {MAX_CELLS:,} numbers. Leave columns out "
            "with ignore=NAME in --item-columns or --user-columns."
        )
    return np.hstack([np.zeros((rows, 0), np.float32), *(attribute.numbers(column) for attribute, column in decided)])


def as_lists(matrix: np.ndarray) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.arange(len(matrix) + 1) * matrix.shape[1], matrix.ravel())


def _id_column(table: Table, role: str, rated_as: str | None, taken: list[int]) -> int:
    same = [at for at, name in enumerate(table.names) if table.has_header and plain(name) == plain(rated_as or "?")]
    names = [at for at, name in enumerate(table.names) if plain(name).endswith(("name", "title"))]
    like_role = roles.named_like(table, role, taken + names)
    first = [at for at, name in enumerate(table.names) if name and at not in taken]
    return (same * bool(rated_as) or like_role or roles.named_like(table, "id", taken) or first or [0])[0]


def _title_column(table: Table, id_column: int) -> int | None:
    if table.has_header:
        return next(iter(roles.named_like(table, "title", [id_column])), None)
    for at, column in enumerate(map(values.as_text, table.head)):
        wordy = pc.match_substring_regex(column, r"^[^/]*\pL").true_count
        if at != id_column and min(wordy, pc.count_distinct(column).as_py()) > 0.8 * len(column):
            return at
    return None


def _read_whole(tables: list[Table], id_column: int, side: Side, exact_ids: bool) -> list[pa.Array]:
    """Every column as text, with one row per id: the last."""
    parts = []
    for table in tables:
        if sorted(table.names) != sorted(tables[0].names):
            raise InputError(f"{table.name} and {tables[0].name} have different columns. Give one table.")
        # This file's columns in the order of the first's.
        order = np.argsort(table.names, stable=True)[np.argsort(np.argsort(tables[0].names, stable=True))].tolist()
        ids = IdColumn.of(table, order[id_column], exact_ids)
        for rows in table.batches(order):
            rows.refuse_malformed(table.name)
            texts = [values.as_text(column) for column in rows.columns]
            texts[id_column] = ids.read(rows.columns[id_column])
            parts.append(texts)
    columns = [pa.concat_arrays(column) for column in zip(*parts, strict=True)]
    *others, final = columns[id_column][-20:].to_pylist()
    if (
        plain(final or "") in TOTALS
        and others
        and not any((own or "").isalpha() or " " in (own or "") for own in others)
    ):
        log.info("  Its last row holds totals; left out")
        columns = [column[:-1] for column in columns]
    numbered = pa.table({"id": columns[id_column], "row": np.arange(len(columns[0]))}).drop_null()
    last = np.sort(numbered.group_by("id").aggregate([("row", "max")])["row_max"].to_numpy())
    if len(last) < len(columns[0]) / 2 or not len(last):
        raise InputError(
            f"Column '{tables[0].names[id_column]}' of {tables[0].name} is mostly blank or repeated, so it is not the "
            f"id. Name the id with {side.flag} id=NAME; a table with several rows per {side.role} {side.repeated}."
        )
    if len(last) < len(columns[0]):
        log.info(f"  {len(columns[0]) - len(last):,} rows have no id, or one that a later row has too; left out")
    return [column.take(last) for column in columns]
