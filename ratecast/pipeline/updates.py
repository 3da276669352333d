"""What a command brings to a trained model: new items, and fresh ratings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.config import Data
from ratecast.etl import sql
from ratecast.etl.later import as_trained, open_later
from ratecast.etl.ratings import open_seen
from ratecast.pipeline.request import Request, Source
from ratecast.progress import log
from ratecast.scoring.fold_in import Fresh
from ratecast.scoring.model import Model
from ratecast.scoring.new_items import with_items


def with_new_items(model: Model, options: Mapping[str, Any]) -> Model:
    """Only the options count, not a config's `data`, which names the files that the model was trained on."""
    if options.get("items") is None and options.get("facts") is None:
        return model
    from ratecast.etl.new_items import new_items

    found = new_items(model.generation, options.get("items"), options.get("facts"), Request.of(options).config.data)
    if not model.item_side.shape[1]:
        log.warning("The model was trained without --items or --facts, so every new item is taken for an average one")
    return with_items(model, found.ids, found.titles, np.hstack([found.attributes, found.lsi]))


def read_fresh(model: Model, ratings: Source, seen: Source, data: Data) -> Fresh | None:
    """By the rules of training: the latest of a pair's ratings counts, and a few bad rows are left out."""
    if ratings is None and seen is None:
        return None
    from ratecast.etl.duckdb_engine import open_engine
    from ratecast.etl.job import clean_ratings

    data = as_trained(data, model.manifest)
    sources = [] if ratings is None else open_later(ratings, data, model.manifest)
    sources += [] if seen is None else open_seen(seen, data)
    with open_engine() as engine:
        clean_ratings(engine, sources, data, None, model.predictor.scale.size)
        unrated = f"SELECT user_id, item_id, NULL FROM ({sql.UNRATED_PAIRS})"
        table = engine.fetch(f"SELECT user_id, item_id, rating FROM merged UNION ALL {unrated}")
    users, items, values = (column.combine_chunks() for column in table.columns)
    fresh = Fresh(users.cast(pa.string()), items.cast(pa.string()), pc.fill_null(values, np.nan).to_numpy())
    if unknown := np.count_nonzero(model.item_index(fresh.items) < 0):
        log.warning(f"{unknown:,} of {len(table):,} fresh rows name an item that the model lacks, and are not used")
    return fresh
