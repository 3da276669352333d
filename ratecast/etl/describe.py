"""The ETL's item side: join the catalogue and the facts on, check the joins, and add LSI vectors."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ratecast.config import Config
from ratecast.dataset import folder
from ratecast.etl import facts as facts_table
from ratecast.etl import sql
from ratecast.etl.catalogue import ITEMS, NO_ITEMS, ItemTable, as_lists, build_catalogue
from ratecast.etl.coverage import check_facts, check_table
from ratecast.etl.engine import Engine
from ratecast.etl.lsi import fit_lsi
from ratecast.progress import log
from ratecast.storage.formats import write_table
from ratecast.storage.location import Location


@dataclass(frozen=True)
class ItemSources:
    table: ItemTable | None
    facts: pa.Table | None


def describe_items(
    engine: Engine, sources: ItemSources, has_seen: bool, config: Config, out: Location
) -> dict[str, Any]:
    """Define `items` from `item_counts`, write it with its features, and return what was decided about them."""
    if sources.table or sources.facts is not None:
        rated = engine.fetch("SELECT item_id FROM item_counts ORDER BY ratings DESC, item_id")["item_id"]
        facts = None if sources.facts is None else facts_table.joined_to(sources.facts, rated)
        sources = ItemSources(sources.table and sources.table.joined_to(rated), facts)
    catalogue = build_catalogue(sources.table or NO_ITEMS)
    if sources.table:
        check_table(sources.table, rated, config.data.min_coverage, ITEMS)
        write_table(out / folder.CATALOGUE, sources.table.to_table())
    if sources.facts is not None:
        check_facts(sources.facts, rated, sources.table or NO_ITEMS, config.data.min_coverage)
        write_table(out / folder.FACTS, sources.facts)
    engine.register("catalogue", catalogue.items)
    engine.register("catalogue_tokens", catalogue.tokens)
    engine.register("facts", facts_table.SCHEMA.empty_table() if sources.facts is None else sources.facts)
    engine.keep("items", sql.ITEMS.format(seen=sql.SEEN_ITEMS * has_seen, **engine.macros))
    engine.define("documents", sql.DOCUMENTS.format(**engine.macros))

    ids, vectors = pa.array([], pa.string()), np.zeros((0, 0), np.float32)
    if len(catalogue.tokens) or sources.facts is not None:
        ordered = engine.fetch(sql.ORDERED_DOCUMENTS)
        documents = ordered["tokens"].cast(pa.large_list(pa.large_string())).combine_chunks()
        if lsi := fit_lsi(documents, config.features):
            ids, vectors = ordered["id"], lsi.project(documents)
            write_table(out / folder.LSI, lsi.to_table())
            log.info(f"LSI: {len(lsi.tokens):,} tokens as {vectors.shape[1]} topics")
    engine.register("vectors", pa.table({"item_id": ids, "lsi": as_lists(vectors)}))
    engine.write(sql.DESCRIBED_ITEMS, out / folder.ITEMS)
    roles = {"id": sources.table.id_name, "title": sources.table.title_name} if sources.table else {}
    return {"roles": roles, "columns": [asdict(attribute) for attribute in catalogue.attributes]}
