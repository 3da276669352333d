"""How many of the items that users went on to like are in their lists, drawn from the whole catalogue."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ratecast.config.recommend import RankBy, Ranking
from ratecast.dataset import hashing
from ratecast.models.exposure import Exposure
from ratecast.models.predictor import Predictor
from ratecast.scoring.ranker import Ranker, Shelf
from ratecast.scoring.rated import Rated, cell_keys
from ratecast.scoring.selection import highest
from ratecast.training.relevance import relevant_rating

if TYPE_CHECKING:
    from ratecast.training.share import Share

METRICS = ("ndcg", "precision", "recall", "map", "coverage")
Cells = tuple[np.ndarray, np.ndarray]  # positions among some users, and items


def share_ranking(
    share: Share,
    training: np.ndarray,
    held: np.ndarray,
    predictor: Predictor,
    exposure: Exposure,
    ranking: Ranking,
    rank_by: RankBy = "blend",
) -> dict[str, Any] | None:
    """For a model of the ratings in the mask `training`, on those in `held`. Every worker must call it."""
    trained = share.ratings.where(training)
    relevant = relevant_rating(trained.rating, predictor.scale, ranking.relevant, share.group)
    liked = share.ratings.where(held & (share.ratings.rating >= np.float32(relevant)))
    users = np.unique(liked.user)
    draws = hashing.salted(share.keys.user[users], share.seed, hashing.VALIDATION) / 2.0**64
    users = users[draws * share.group.total(len(users)) < ranking.users]
    liked = liked.where(np.isin(liked.user, users))
    rated = Rated.merged(len(share.keys.user), trained, training[training], share.seen, predictor.scale)
    shelf = Shelf(np.flatnonzero(exposure.item_counts), predictor.scorer, exposure)
    ranker = Ranker(predictor, exposure, shelf, relevant, rank_by)
    cells = np.searchsorted(users, liked.user), liked.item
    return judge(ranker, users, cells, rated.of, ranking.top, share.group.total)


def judge(
    ranker: Ranker,
    users: np.ndarray,
    liked: Cells,
    ruled_out: Callable[[np.ndarray], Cells],
    top: int,
    total: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> dict[str, Any] | None:
    """The metrics of the ranker's lists and of popularity's; None without users. `total` sums over workers.

    Each of `users` has a cell in `liked`, where item -1 is one that the model lacks, and so must miss.
    """
    shelf, counts = ranker.shelf, np.bincount(liked[0], minlength=len(users))
    liked_keys = np.append(np.sort(cell_keys(*liked)[liked[1] >= 0]), np.iinfo(np.int64).max)
    by_popularity = shelf.items[np.argsort(-ranker.exposure.item_counts[shelf.items], kind="stable")]
    places = np.full(len(shelf.columns), len(shelf.columns))
    places[by_popularity] = np.arange(len(by_popularity))
    sums, listed = np.zeros((2, 4)), np.zeros((2, len(shelf.columns)), np.int32)
    for start in range(0, len(users), shelf.block_size):
        own = slice(start, start + shelf.block_size)
        out = ruled_out(users[own])
        lists = ranker.best(users[own], out, top)
        rows, ranks, columns = _first_left(len(users[own]), out[0], places[out[1]], len(by_popularity), top)
        both = (lists.rows, lists.ranks, lists.items), (rows, ranks, by_popularity[columns])
        for which, (rows, ranks, items) in enumerate(both):
            keys, hits = cell_keys(start + rows, items), np.zeros((len(users[own]), top))
            hits[rows, ranks] = liked_keys[np.searchsorted(liked_keys, keys)] == keys
            sums[which] += _sums(hits, counts[own])
            listed[which, items] = 1
    judged, sums, listed = int(total(np.array(len(users)))), total(sums), total(listed)
    if not judged:
        return None
    values = np.column_stack([sums / judged, np.count_nonzero(listed, axis=1) / len(shelf.items)])
    ours, popularity = (dict(zip(METRICS, row, strict=True)) for row in values.tolist())
    about = {"top": top, "relevant": ranker.relevant, "rank_by": ranker.rank_by, "users": judged}
    return about | ours | {"popularity": popularity}


def _first_left(users: int, rows: np.ndarray, places: np.ndarray, items: int, top: int) -> tuple[np.ndarray, ...]:
    """Each user's first `top` places that are not among their own."""
    width = min(items, top + int(np.bincount(rows).max(initial=0)))
    scores = np.tile(-np.arange(width, dtype=np.float32), (users, 1))
    scores[rows[places < width], places[places < width]] = -np.inf
    return highest(scores, top)


def _sums(hits: np.ndarray, liked: np.ndarray) -> list[float]:
    """Of nDCG, precision, recall and average precision, from users x ranks."""
    ranks = np.arange(1, hits.shape[1] + 1)
    gains, possible, found = 1 / np.log2(ranks + 1), np.minimum(liked, len(ranks)), hits.sum(axis=1)
    ndcg = hits @ gains / np.cumsum(gains)[possible - 1]
    average_precision = (hits * hits.cumsum(axis=1) / ranks).sum(axis=1) / possible
    return [part.sum() for part in (ndcg, found / len(ranks), found / liked, average_precision)]
