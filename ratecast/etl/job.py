"""The ETL, step by step: validate, merge repeats, filter, index, shard and describe."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ratecast.config import Config, Data
from ratecast.dataset import folder
from ratecast.errors import InputError, RatecastError
from ratecast.etl import sql
from ratecast.etl.catalogue import ItemTable
from ratecast.etl.describe import ItemSources, describe_items
from ratecast.etl.engine import Engine, count_rows, distinct
from ratecast.etl.matching import GIVE_HEADER, check_pairs
from ratecast.etl.prepared import PreparedRatings
from ratecast.etl.ratings import RatingsSource
from ratecast.etl.rejects import save_rejected
from ratecast.etl.scale import mark_off_scale, note_lowest
from ratecast.etl.seen import keep_seen
from ratecast.etl.users import index_users
from ratecast.progress import log
from ratecast.storage.location import Location


@dataclass(frozen=True)
class Inputs:
    ratings: list[RatingsSource]  # and interactions without a rating
    items: ItemSources
    users: ItemTable | None


def clean_ratings(
    engine: Engine, sources: list[RatingsSource], data: Data, rejects: Location | None, known: float = 0
) -> dict[str, int]:
    """Define `merged`: the valid ratings, one per pair; and `unrated`: the user_id and item_id of rows without one.

    Return the counts `read`, `merged`, `rejected` and `unrated`. No rating up to the size `known` is wild.
    """
    read = engine.load_ratings("typed", sources)
    mark_off_scale(engine, data, known)
    rejected = save_rejected(engine, sources, read, data.max_rejected, rejects)
    engine.define("unrated", sql.UNRATED)
    may_be_unrated = any(source.unrated is not None for source in sources)
    unrated = count_rows(engine, "unrated") if may_be_unrated else 0
    engine.define("valid", sql.VALID if rejected or unrated else "SELECT * FROM raw")
    merged = 0
    if engine.keep_repeated("repeated", sql.PAIRS.format(**engine.macros)):
        engine.keep("latest", sql.LATEST.format(**engine.macros))
        merged = engine.fetch(sql.SUPERSEDED)["n"][0].as_py()
    engine.define("merged", sql.MERGED.format(**engine.macros) if merged else "SELECT * FROM valid")
    return {"read": read, "merged": merged, "rejected": rejected, "unrated": unrated}


def run_etl(engine: Engine, inputs: Inputs, config: Config, out: Location) -> dict[str, Any]:
    """Write a dataset's files into `out`, and return what its manifest must say of them."""
    counts = clean_ratings(engine, inputs.ratings, config.data, out / folder.REJECTED)
    unrated = counts.pop("unrated")
    if unrated == counts["read"] - counts["rejected"]:
        raise InputError("Every row stands for 'seen, not rated', so there is no rating to learn from.")
    _check_test(engine, inputs.ratings, config.data)
    source = _keep_frequent(engine, config.data)
    pairs, seen = keep_seen(engine, inputs.ratings, source, config.data) if unrated else (0, 0)
    counts["merged"] += unrated - pairs

    summary = engine.fetch(sql.SUMMARY.format(source=source)).to_pylist()[0]
    kept, mean = summary.pop("kept"), summary.pop("mean")
    if summary["lowest"] == summary["highest"]:
        raise InputError(
            f"Every rating is {summary['lowest']:g}, so there is nothing to learn. "
            "If another column holds the ratings, name it with --columns rating=NAME."
        )
    features = index_users(engine, source, kept, inputs.users, seen > 0, config.data, out)
    item_count = engine.keep("item_counts", sql.ITEM_COUNTS.format(source=source))
    features |= describe_items(engine, inputs.items, seen > 0, config, out)
    if seen:
        engine.write(sql.INDEXED_SEEN, out / folder.SEEN, partition_by="shard")
    if engine.write(sql.INDEXED_RATINGS.format(source=source), out / folder.RATINGS, partition_by="shard") != kept:
        raise RatecastError("The ratings changed while they were being read. Prepare them again, or from a copy.")

    shards = _shard_sizes(engine.fetch(sql.SHARDS), config.data.shards)
    counts |= {"kept": kept, "seen": seen}
    counts["filtered"] = counts["read"] - counts["merged"] - counts["rejected"] - kept - seen
    counts |= {"users": sum(shards.pop("raters")), "items": item_count}
    counts["unrated_users"] = sum(shards["users"]) - counts["users"]
    counts["unrated_items"] = count_rows(engine, "items") - item_count
    outcomes = ", ".join(
        f"{counts[name]:,} {name}" for name in ("kept", "seen", "merged", "rejected", "filtered") if counts[name]
    )
    what = "rows, with ratings" if unrated else "ratings"
    log.info(
        f"Read {counts['read']:,} {what} from {summary['lowest']:g} to {summary['highest']:g}: {outcomes}; "
        f"{counts['users']:,} users, {counts['items']:,} items"
    )
    note_lowest(engine, source, summary, kept, mean)
    return {"counts": counts, "summary": summary, "shards": shards, "features": features}


def _check_test(engine: Engine, sources: list[RatingsSource], data: Data) -> None:
    """With its columns swapped, a test file would be scored as strangers, who would then join the model."""
    for test in [own for own in sources if own.held and not isinstance(own.table, PreparedRatings)][:1]:
        users, items = (distinct(engine, key, "valid WHERE NOT held") for key in ("user_id", "item_id"))
        check_pairs(test.table, test.roles["user"], test.roles["item"], users, items, data, GIVE_HEADER)


def _keep_frequent(engine: Engine, data: Data) -> str:
    """The name of the table of ratings whose users and items all have enough of them."""
    if data.min_user_ratings == data.min_item_ratings == 1:
        return "merged"
    items = engine.fetch(sql.FREQUENT_ITEMS.format(source="merged", least=data.min_item_ratings))
    while len(items):
        # The items pass through the driver, so that a round's plan does not hold all the earlier rounds'.
        engine.register("frequent_items", items)
        engine.keep("frequent_users", sql.FREQUENT_USERS.format(least=data.min_user_ratings))
        engine.define("of_frequent_users", sql.OF_FREQUENT_USERS)
        before = len(items)
        items = engine.fetch(sql.FREQUENT_ITEMS.format(source="of_frequent_users", least=data.min_item_ratings))
        if len(items) == before:
            engine.define("frequent", sql.FREQUENT)
            return "frequent"
    raise InputError("No rating is left by data.min_user_ratings and data.min_item_ratings. Lower them.")


def _shard_sizes(found: pa.Table, shards: int) -> dict[str, list[int]]:
    rows = {row["shard"]: row for row in found.to_pylist()}
    return {key: [rows[at][key] if at in rows else 0 for at in range(shards)] for key in ("users", "raters", "ratings")}
