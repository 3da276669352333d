"""Interactions without a rating: checked against the ratings, and kept once each."""

from ratecast.config import Data
from ratecast.etl import sql
from ratecast.etl.coverage import coverage
from ratecast.etl.engine import Engine, count_rows, distinct
from ratecast.etl.matching import GIVE_HEADER, check_pairs
from ratecast.etl.prepared import PreparedRatings
from ratecast.etl.ratings import RatingsSource
from ratecast.progress import log


def keep_seen(engine: Engine, sources: list[RatingsSource], kept: str, data: Data) -> tuple[int, int]:
    """Define `seen`. Return how many pairs have no rating, and how many of them the filters that made `kept` leave."""
    pairs = engine.keep("unrated_pairs", sql.UNRATED_PAIRS)
    given = [own for own in sources if "rating" not in own.roles and not isinstance(own.table, PreparedRatings)]
    if given:
        _check(engine, given[0], data)
    minimums = {"user_id": data.min_user_ratings, "item_id": data.min_item_ratings}
    filters = [sql.AMONG_KEPT.format(key=key, source=kept) for key, least in minimums.items() if least > 1]
    engine.define("seen", f"SELECT user_id, item_id FROM unrated_pairs {' '.join(filters)}")
    return pairs, count_rows(engine, "seen") if filters else pairs


def _check(engine: Engine, seen: RatingsSource, data: Data) -> None:
    """Any id here gets an index, so a file of wrong ids would pass for many new users and items."""
    users, items = (distinct(engine, key, "merged") for key in ("user_id", "item_id"))
    listed = distinct(engine, "item_id", "unrated")
    check_pairs(seen.table, seen.roles["user"], seen.roles["item"], users, items, data, GIVE_HEADER)
    known = coverage(listed, items)
    found = f"{known:.1%} of the {len(listed):,} seen items have ratings"
    if len(listed) and max(known, coverage(items, listed)) < data.min_coverage:
        log.warning(
            f"Only {found}. Check that their ids, such as '{listed[0]}', are the ratings', such as '{items[0]}'."
        )
    else:
        log.info(found)
