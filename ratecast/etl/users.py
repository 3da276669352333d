"""The ETL's user side: index and shard the users, and join their attributes on."""

from dataclasses import asdict
from typing import Any

import pyarrow as pa

from ratecast.config import Data
from ratecast.dataset import folder
from ratecast.etl import sql
from ratecast.etl.catalogue import USERS, ItemTable, as_lists, encode, print_decisions
from ratecast.etl.coverage import check_table
from ratecast.etl.engine import Engine
from ratecast.etl.user_columns import decide_for_users
from ratecast.progress import log
from ratecast.storage.formats import write_table
from ratecast.storage.location import Location


def index_users(
    engine: Engine, source: str, kept: int, table: ItemTable | None, has_seen: bool, data: Data, out: Location
) -> dict[str, Any]:
    """Define `users` and write it. Return what was decided about the table's columns."""
    counted = [sql.USER_COUNTS.format(source=source), *[sql.SEEN_USERS] * has_seen]
    features: dict[str, Any] = {"user_columns": [], "user_width": 0}
    if table:
        decided = [(decide_for_users(name, own, name in table.asked_for), own) for name, own in table.others.items()]
        print_decisions([attribute for attribute, _ in decided])
        rated = engine.fetch(f"{counted[0]} ORDER BY ratings DESC, id")["id"]
        table = table.joined_to(rated)
        check_table(table, rated, data.min_coverage, USERS)
        matrix = encode(decided, len(table.ids))
        if not matrix.shape[1]:
            log.warning(f"No column of {table.name} is of use as an attribute")
        write_table(out / folder.USER_TABLE, table.to_table())
        engine.register("user_table", pa.table({"user_id": table.ids, "attributes": as_lists(matrix)}))
        counted.append(sql.LISTED_USERS)
        features = {"user_columns": [asdict(attribute) for attribute, _ in decided], "user_width": matrix.shape[1]}
    everyone = sql.SUMMED_USERS.format(parts=" UNION ALL ".join(counted)) if counted[1:] else counted[0]
    engine.keep("users", sql.USERS.format(counted=everyone, shards=data.shards, kept=kept, **engine.macros))
    engine.write(sql.DESCRIBED_USERS if table else "SELECT * FROM users", out / folder.USERS)
    return features
