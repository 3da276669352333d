"""What a model is asked about: (user, item) pairs, and lists of users or items."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ratecast.config import Data
from ratecast.errors import InputError
from ratecast.etl import roles
from ratecast.etl.matching import as_known, check_ids, check_pairs, unknown_ids, with_known_accents
from ratecast.etl.reading.decoding import open_text
from ratecast.etl.reading.delimited import DelimitedFile
from ratecast.etl.reading.sources import Map, examine_tables, is_path, open_tables
from ratecast.etl.reading.table import HEAD_ROWS, Table, plain
from ratecast.etl.reading.values import as_ids, as_text
from ratecast.progress import log


@dataclass(frozen=True)
class Scorer:
    columns: Callable[[pa.Array, pa.Array], dict[str, pa.Array]]  # from users' and items' ids to new columns
    users: pa.Array  # the ids that it knows
    items: pa.Array


@dataclass(frozen=True)
class PairColumns:
    names: list[str]
    user: int
    item: int

    @property
    def id_names(self) -> list[str]:
        return [self.names[self.user], self.names[self.item]]

    def read(self, table: Table) -> Iterator[pa.RecordBatch]:
        """Every row as it stands."""
        for rows in table.batches(list(range(len(self.names)))):
            rows.refuse_malformed(table.name)
            yield pa.record_batch(rows.columns, self.names)

    def extend(self, batch: pa.RecordBatch, score: Scorer) -> pa.RecordBatch:
        """The rows with the scorer's columns, which replace any of the same names."""
        sides = (self.user, score.users), (self.item, score.items)
        added = score.columns(*(_asked(batch.column(at), known) for at, known in sides))
        kept = batch.select([at for at, name in enumerate(self.names) if name not in added])
        return pa.record_batch([*kept.columns, *added.values()], [*kept.schema.names, *added])


def _asked(cells: pa.Array, known: pa.Array) -> pa.Array:
    """A model looks integers up faster as they are than as text."""
    return cells if pa.types.is_integer(cells.type) else as_known(as_ids(cells, "the pairs"), known)


def open_pairs(source: Any, data: Data, score: Scorer, each: Map = map) -> tuple[list[Table], PairColumns]:
    given = data.columns.model_dump(include={"user", "item"})
    typed = examine_tables(source, "pairs", data.encoding, roles.header_names(given), _with_types, each)
    first, first_types = typed[0]
    found = roles.assign_roles(first, ("user", "item"), given)
    if is_path(source):
        log.info(roles.describe(first, found))
        check_pairs(first, found["user"], found["item"], score.users, score.items, data)
    role_of = {at: role for role, at in found.items()}
    names = [name if first.has_header else role_of.get(at, f"column_{at + 1}") for at, name in enumerate(first.names)]
    counts = Counter(names)  # pandas cannot open a Parquet file that has a name twice
    names = [name if counts[name] == 1 else f"{name or 'column'}_{at + 1}" for at, name in enumerate(names)]
    for table, types in typed:
        if table.names != first.names or types != first_types:
            raise InputError(f"{table.name} and {first.name} have different columns. Predict them one at a time.")
    _note_clashes(first.name, names, score)
    return [table for table, _ in typed], PairColumns(names, found["user"], found["item"])


def _note_clashes(table: str, names: list[str], score: Scorer) -> None:
    """Scoring an earlier output again replaces its columns as a matter of course."""
    if clashing := [name for name in ("basis", "low", "high") if name in names]:
        added, is_output = score.columns(score.users[:0], score.items[:0]), "prediction" in names
        if odd := ", ".join(name for name in clashing if (name in added) != is_output):
            fate = "are left from earlier predictions" if is_output else "are replaced in the output"
            log.warning(f"These columns of {table} {fate}: {odd}")


def _with_types(table: Table) -> tuple[Table, list[pa.DataType]]:
    types, table.head = [column.type for column in table.head], []
    return table, types


def read_ids(source: Any, role: str, data: Data, known: pa.Array) -> pa.Array:
    """Distinct ids of the role, user or item, in the order given: one id, a list of them, or a table's column."""
    if not (is_path(source) or isinstance(source, Mapping) or hasattr(source, "columns")):
        listed = (
            source.to_pylist() if hasattr(source, "to_pylist") else source if hasattr(source, "__iter__") else [source]
        )
        texts = [str(int(own)) if isinstance(own, float) and own.is_integer() else str(own) for own in listed]
        return pc.unique(with_known_accents(as_text(pa.array(texts, pa.string())), known)).drop_null()
    given, ids = {role: getattr(data.columns, role)}, []
    for table in open_tables(source, f"{role}s", data.encoding, roles.header_names(given)):
        if role == "item" and roles.named_like(table, "user"):
            raise InputError(
                f"{table.name} has a user column, but a list of items holds for every user. Give the items alone; "
                "to rule items out for some users, give the pairs as --seen."
            )
        column = _id_column(table, role, given)
        own = None if given[role] else _typed_list(table, column, known)
        read_as = roles.describe(table, {role: column}) if own is None else f"{table.name}: a list of {role}s"
        if own is None:
            own = pa.concat_arrays(list(_column_ids(table, column, known)))
        if is_path(source):
            log.info(read_as)
            check_ids(table.name, role, own[:HEAD_ROWS], known, data)
        ids.append(as_known(own, known))
    return pc.unique(pa.chunked_array(ids, pa.string())).drop_null()


def _column_ids(table: Table, column: int, known: pa.Array) -> Iterator[pa.Array]:
    if isinstance(table, DelimitedFile) and table.has_header and plain(table.names[column]) not in roles.ALL_NAMES:
        name = pa.array([table.names[column]])  # an id such as 034545104X, above numbers, passes for a header
        yield name.filter(pc.is_in(name, known))
    for rows in table.batches([column]):
        rows.refuse_malformed(table.name)
        yield as_ids(rows.columns[0], table.name)


def _typed_list(table: Table, column: int, known: pa.Array) -> pa.Array | None:
    """The ids of a list that only looks like a table: all on one line, or one a line with commas in them."""
    if not isinstance(table, DelimitedFile) or table.has_header or len(table.names) == 1:
        return None

    def share_known(cells: pa.Array) -> float:
        ids = as_text(cells).drop_null()
        return 1 - len(unknown_ids(ids, known)) / len(ids) if len(ids) else 0

    if len(table.head[0]) == 1 and share_known(cells := pa.concat_arrays(table.head)) >= 0.5:
        return as_text(cells)
    with open_text(table.file, table.encoding) as stream:
        lines = list(islice(stream, HEAD_ROWS))
        lines = lines[plain(lines[0]) in roles.ALL_NAMES :]
        # They win a tie: 1,296 is one id, although 1 is known too.
        if 0 < share_known(pa.array(lines, pa.string())) >= share_known(table.head[column]):
            return as_text(pa.array([*lines, *stream], pa.string()))
    return None


def _id_column(table: Table, role: str, given: dict[str, str | None]) -> int:
    """In a table such as `id,title`, the title would otherwise pass for the item."""
    plain_ids = roles.named_like(table, "id")
    if plain_ids and not given[role] and roles.named_like(table, role) in ([], roles.named_like(table, "title")):
        return plain_ids[0]
    return roles.assign_roles(table, (role,), given if len(table.names) > 1 else {})[role]
