"""Fresh ratings put to use without training, for new users and known ones."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.errors import InputError
from ratecast.models.factors import Factors
from ratecast.scoring.folded import Folded
from ratecast.scoring.ids import IdIndex
from ratecast.scoring.model import Model
from ratecast.scoring.rated import Rated, cell_keys, halved

USER_DAMPING = 5  # as the baseline's
BEYOND_SCALE = 0.25  # of its range: training may have missed a scale's last step, but more is another scale


@dataclass(frozen=True)
class Fresh:
    """Ratings on the user's scale, one for a pair. NaN stands for an item that was only seen."""

    users: pa.Array
    items: pa.Array
    ratings: np.ndarray

    def of(self, users: pa.Array) -> Fresh:
        kept = IdIndex(users, is_sorted=False)(self.users) >= 0
        return Fresh(self.users.filter(kept), self.items.filter(kept), self.ratings[kept])


@dataclass(frozen=True)
class History:
    """Some users' stored and fresh cells together. The arrays have an entry per cell."""

    rated: Rated
    owners: np.ndarray
    old_ratings: np.ndarray  # that the model trained on, or NaN
    was_met: np.ndarray  # whether exposure had learnt from the cell
    is_news: np.ndarray


def fold_in(model: Model, fresh: Fresh) -> Model:
    """A model of the users in `fresh` alone, which shares all that concerns items with `model`.

    A fresh rating replaces the model's own of that pair. Items that the model lacks count for nothing.
    """
    ids = pc.unique(fresh.users).sort()
    predictor, rows = model.predictor, model.user_index(ids)
    history = _history(model, rows, IdIndex(ids)(fresh.users), fresh)
    rated, owners, baseline, scorer = history.rated, history.owners, predictor.baseline, predictor.scorer
    trained_rows = np.where((rows >= 0) & predictor.user_known[rows], rows, -1)

    unpersonal, counts = baseline.item[rated.items] + baseline.mean, rated.trained_counts
    now, before = np.where(rated.trained, rated.ratings - unpersonal, 0), history.old_ratings - unpersonal
    trust = np.bincount(owners[rated.trained & ~history.is_news], minlength=len(ids)) / np.maximum(counts, 1)

    exposure, taste, changed = model.exposure.of_users(rows), model.taste, np.unique(owners[history.is_news])
    changes, is_met = np.zeros((len(ids), len(taste.precision)), np.float32), rated.trained | np.isnan(rated.ratings)
    for user in changed:
        own = slice(rated.starts[user], rated.starts[user + 1])
        items, counted, old = rated.items[own], rated.trained[own], ~np.isnan(before[own])
        if trust[user]:
            had = taste.of(exposure[user], history.was_met[own].sum(), items[old], before[own][old])
            changes[user] = -trust[user] * had
        exposure[user] = model.exposure.of_history(items[is_met[own]])
        changes[user] += taste.of(exposure[user], is_met[own].sum(), items[counted], now[own][counted])

    offsets = np.where(rows >= 0, baseline.user[rows], 0)
    offsets[changed] = (np.bincount(owners, now, len(ids)) / (counts + USER_DAMPING))[changed]
    of_items = scorer.item_bias, scorer.item_covered
    change = Factors(changes, offsets, taste.item_features, *of_items)
    folded = copy.copy(model)
    folded.user_index, folded.rated = IdIndex(ids), rated
    folded.exposure = replace(model.exposure, user_vectors=exposure)
    folded.predictor = replace(
        predictor,
        scorer=Folded(scorer, baseline, trained_rows, trust.astype(np.float32), change, counts, model.rated, *of_items),
        baseline=replace(baseline, user=offsets),
        user_known=counts > 0,
    )
    return folded


def _history(model: Model, rows: np.ndarray, user: np.ndarray, fresh: Fresh) -> History:
    """`rows` are the users' indices in the model, and `user` gives each fresh row's position among them."""
    _check_scale(fresh.ratings, model)
    item, stored = model.item_index(fresh.items), model.rated
    new_keys, new = cell_keys(user, item)[item >= 0], halved(fresh.ratings[item >= 0], model.predictor.scale)
    owners, at = stored.cells(rows)
    stored_keys = cell_keys(owners, stored.items[at])
    keys = np.sort(np.concatenate([stored_keys, new_keys]))
    keys = keys[np.diff(keys, prepend=-1) > 0]

    ratings, places = np.full(len(keys), np.nan, np.float16), np.searchsorted(keys, stored_keys)
    trained, was_met, is_news = np.zeros(len(keys), bool), np.zeros(len(keys), bool), np.ones(len(keys), bool)
    ratings[places], trained[places], is_news[places] = stored.ratings[at], stored.trained[at], False
    was_met[places] = stored.trained[at] | np.isnan(stored.ratings[at])
    old_ratings = np.where(trained, ratings, np.nan).astype(np.float32)
    new_keys, new = new_keys[~np.isnan(new)], new[~np.isnan(new)]  # seeing an item does not take back its rating
    places = np.searchsorted(keys, new_keys)
    ratings[places], trained[places], is_news[places] = new, True, new != old_ratings[places]
    rated = Rated(np.searchsorted(keys, np.arange(len(rows) + 1) << 32), keys.astype(np.int32), ratings, trained)
    return History(rated, keys >> 32, old_ratings, was_met, is_news)


def _check_scale(ratings: np.ndarray, model: Model) -> None:
    scale, stated = model.predictor.scale, model.manifest["dataset"]["config"]["data"]["scale"] or ()
    margin = BEYOND_SCALE * (scale.high - scale.low)
    ends = scale.low - margin, scale.high + margin, *stated
    for rating in ratings[(ratings < min(ends)) | (ratings > max(ends))][:1]:
        raise InputError(
            f"A fresh rating of {rating:g} is off the model's scale, which runs from {scale.low:g} to {scale.high:g}. "
            "Give the ratings on that scale."
        )
