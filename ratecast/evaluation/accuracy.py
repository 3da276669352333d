"""A model's error on ratings that it did not train on, and the quality of its lists."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.ahead import ahead
from ratecast.config.recommend import RankBy, Ranking
from ratecast.evaluation.ranking import Cells, judge
from ratecast.scoring.ids import IdIndex, lengthened
from ratecast.scoring.model import Model
from ratecast.scoring.ranker import Ranker
from ratecast.training.tally import scores, tally


def model_scores(model: Model, batches: Iterable[pa.RecordBatch], ranking: Ranking, rank_by: RankBy) -> dict[str, Any]:
    """From batches of `user_id`, `item_id` and `rating`. Pairs that the model trained on are counted as `seen`."""
    relevant, rated = model.relevant if ranking.relevant is None else ranking.relevant, model.rated
    asked = np.zeros(len(rated.items), bool)

    def assess(batch: pa.RecordBatch) -> tuple[np.ndarray, int, pa.Table]:
        users = batch["user_id"]
        user, item = model.user_index(users), model.item_index(batch["item_id"])
        rating, at = batch["rating"].to_numpy(), rated.find(user, item)
        fresh = (at < 0) | ~rated.trained[at]
        # A pair that exposure has learnt from is never listed, and a held-out one must be, to be found.
        listable = fresh & ((at < 0) | ~np.isnan(rated.ratings[at]))
        asked[at[listable & (at >= 0)]] = True
        is_liked = listable & (rating.astype(np.float32) >= np.float32(relevant))
        liked = pa.table({"user": users.filter(is_liked), "item": item[is_liked].astype(np.int32)})
        return tally(model.predictor, user[fresh], item[fresh], rating[fresh]), int((~fresh).sum()), liked

    found = [own.result() for _, own in ahead(assess, lengthened(batches, model.user_ids, model.item_ids))]
    sums, seen = np.sum([own[0] for own in found], axis=0), sum(own[1] for own in found)
    if not sums.any():
        return {"rows": 0, "rmse": None, "mae": None, "baseline_rmse": None, "by_basis": {}, "seen": seen}

    def ruled_out(users: np.ndarray) -> Cells:
        rows, at = rated.cells(users)
        return rows[~asked[at]], rated.items[at[~asked[at]]]

    ids, cells = _sampled(pa.concat_tables(own[2] for own in found), ranking.users)
    ranker = Ranker(model.predictor, model.exposure, model.shelf, relevant, rank_by)
    return scores(sums) | {"seen": seen, "ranking": judge(ranker, model.user_index(ids), cells, ruled_out, ranking.top)}


def _sampled(liked: pa.Table, most: int) -> tuple[pa.Array, Cells]:
    """At most so many users, whatever the rows' order, and their cells."""
    users = liked["user"].combine_chunks()
    ids = pc.unique(users).sort()
    ids = ids.take(np.sort(np.random.default_rng(0).permutation(len(ids))[:most]))
    rows = IdIndex(ids)(users)
    return ids, (rows[rows >= 0], liked["item"].to_numpy()[rows >= 0])
