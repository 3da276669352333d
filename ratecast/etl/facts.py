"""A long table of facts about items: `item,property,value`, or just an item and a value, such as a tag."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ratecast.config import Data
from ratecast.errors import InputError
from ratecast.etl import roles
from ratecast.etl.matching import with_known_accents
from ratecast.etl.reading import values
from ratecast.etl.reading.ids import IdColumn
from ratecast.etl.reading.sources import open_tables
from ratecast.etl.reading.table import Table
from ratecast.progress import log

SCHEMA = pa.schema({"item_id": pa.string(), "property": pa.string(), "value": pa.string()})


def read_facts(source: Any, data: Data) -> pa.Table:
    if isinstance(source, pa.Table) and not len(source):  # drops a prepared dataset's facts
        return SCHEMA.empty_table()
    batches = []
    for table in open_tables(source, "facts", data.encoding, roles.ALL_NAMES):
        found = _roles(table)
        ids = IdColumn.of(table, found["item"], data.exact_ids)
        log.info(roles.describe(table, found, {"item": ids}))
        for rows in table.batches(list(found.values())):
            rows.refuse_malformed(table.name)
            cells = dict(zip(found, rows.columns, strict=True))
            named = values.as_text(cells.get("property", pa.nulls(len(rows.numbers), pa.string())))
            columns = [
                ids.read(cells["item"]),
                _one_spelling(named).fill_null("tag"),
                _one_spelling(values.as_text(cells["value"])),
            ]
            batches.append(pa.record_batch(columns, SCHEMA))
    read = pa.Table.from_batches(batches, SCHEMA)
    facts = read.drop_null()
    if len(facts) < len(read):
        log.warning(f"{len(read) - len(facts):,} of {len(read):,} facts have no item or no value; left out")
    return facts


def _one_spelling(text: pa.Array) -> pa.Array:
    """Texts that look the same are one token, however their accents and spaces were typed."""
    coded = text.dictionary_encode()
    return pc.replace_substring_regex(pc.utf8_normalize(coded.dictionary, "NFC"), r"[\s\pZ]+", " ").take(coded.indices)


def joined_to(facts: pa.Table, rated: pa.ChunkedArray) -> pa.Table:
    """With the ratings' spelling of each id."""
    ids = with_known_accents(facts["item_id"].combine_chunks(), rated.combine_chunks())
    return facts.set_column(facts.column_names.index("item_id"), "item_id", ids)


def joined_facts(known: pa.Table, added: pa.Table) -> pa.Table:
    """Once joined, the coverage of `known` would hide that `added` has the wrong ids, so that is said here."""
    if len(added) and not pc.any(pc.is_in(added["item_id"], known["item_id"])).as_py():
        log.warning(
            f"No item of data.facts has facts from the graph too. Check that its ids, such as '{added['item_id'][0]}', "
            f"are the item table's, such as '{known['item_id'][0]}'."
        )
    return pa.concat_tables([known, added])


def _roles(table: Table) -> dict[str, int]:
    found = {role: matches[0] for role in ("item", "property", "value") if (matches := roles.named_like(table, role))}
    if len(table.names) == 2 and "property" not in found:
        item = found.get("item", 1 - found.get("value", 1))
        if "item" in found or not roles.named_like(table, "user"):
            return {"item": item, "value": 1 - item}
    if not table.has_header and len(table.names) == 3:
        return {"item": 0, "property": 1, "value": 2}
    if "item" not in found and (ids := roles.named_like(table, "id")) and not roles.named_like(table, "user"):
        found["item"] = ids[0]
    if "item" not in found or "value" not in found:
        has = f"the columns {', '.join(table.names[:12])}" if table.has_header else "no header"
        raise InputError(
            f"{table.name} has {has}. Facts need a header with item,property,value or item,tag; "
            "a table with a column for each property goes in through --items."
        )
    return found
