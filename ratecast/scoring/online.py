"""One request at a time, in plain Python values, on a loaded model. Threads may call these at once."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa

from ratecast.config.recommend import RankBy
from ratecast.errors import InputError
from ratecast.scoring.fold_in import Fresh, fold_in
from ratecast.scoring.model import Model
from ratecast.scoring.predictions import PairScorer
from ratecast.scoring.similar import similar_items
from ratecast.scoring.top_n import Wanted, known_items, recommend_users, shelf_of


def predict(
    model: Model,
    users: Sequence[str],
    items: Sequence[str],
    ratings: Mapping[str, Mapping[str, float]] | None = None,
    interval: float | None = None,
) -> pa.RecordBatch:
    """`ratings` are fresh ones, by user and then item."""
    pairs = {"user": _ids(users), "item": _ids(items)}
    folded = fold_in(model, _fresh(model, ratings)) if ratings else None
    return pa.record_batch(pairs | PairScorer(model, folded, interval)(*pairs.values()))


def recommend(
    model: Model,
    user: str,
    top: int = 10,
    ratings: Mapping[str, float] | None = None,
    candidates: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    rank_by: RankBy = "blend",
) -> pa.RecordBatch:
    """`ratings` are the user's fresh ones, by item. Items that the model lacks are passed over."""
    shelf = shelf_of(model, None if candidates is None else _ids(candidates))
    wanted = Wanted(top, shelf, rank_by, excluded=known_items(model, _ids(exclude)) if exclude else None)
    own = fold_in(model, _fresh(model, {user: ratings})) if ratings else model
    return next(recommend_users(own, _ids([user]), wanted))


def similar(model: Model, item: str, top: int = 10) -> pa.RecordBatch:
    return next(similar_items(model, _ids([item]), top))


def _fresh(model: Model, ratings: Mapping[str, Mapping[str, float]]) -> Fresh:
    values = np.array([rating for own in ratings.values() for rating in own.values()], np.float64)
    if not np.isfinite(values).all():
        raise InputError("A fresh rating is not a finite number.")
    values[values == model.manifest["dataset"]["config"]["data"]["unrated"]] = np.nan
    users = _ids(user for user, own in ratings.items() for _ in own)
    return Fresh(users, _ids(item for own in ratings.values() for item in own), values)


def _ids(ids: Iterable[str]) -> pa.Array:
    try:
        return pa.array([own.strip() for own in ids], pa.string())
    except UnicodeError:
        raise InputError("An id is not valid Unicode.") from None
