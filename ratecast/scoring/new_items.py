"""Items that nobody has rated get what the model holds of rated items with the same attributes and facts."""

import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.models.scorer import Scorer
from ratecast.scoring.ids import IdIndex
from ratecast.scoring.model import Model

RIDGES = np.geomspace(0.1, 1e4, 16)
HALF_TRUSTED = 10  # the ratings at which an item's own values count half
LINEAR = ("item_vectors", "item_bias")


class SideRegression:
    """A ridge regression on attributes and LSI vectors, its ridge chosen by generalised cross-validation."""

    def __init__(self, side: np.ndarray, counts: np.ndarray) -> None:
        self.rows = np.flatnonzero(counts)
        self.weights = (counts[self.rows] / (counts[self.rows] + HALF_TRUSTED)).astype(np.float32)
        known = side[self.rows].astype(np.float32)
        self.centre = np.average(known, 0, self.weights) if known.size else known.sum(axis=0)
        self.side = (known - self.centre) * np.sqrt(self.weights)[:, None]
        self.values, self.axes = np.linalg.eigh((self.side.T @ self.side).astype(np.float64))

    def predict(self, table: np.ndarray, side: np.ndarray) -> np.ndarray:
        """Rows like those of `table`, for items with this `side`."""
        targets = table[self.rows].reshape(len(self.rows), table[0].size)
        mean = self.weights @ targets / self.weights.sum()
        targets = (targets - mean) * np.sqrt(self.weights)[:, None]
        moments, shrunk = self.axes.T @ (self.side.T @ targets), 1 / (self.values.clip(0) + RIDGES[:, None])
        explained = (shrunk * (2 - self.values * shrunk)) @ np.square(moments).sum(axis=1)
        freedom = np.maximum(len(targets) - 1 - shrunk @ self.values, 1e-9)
        best = ((np.square(targets).sum(dtype=np.float64) - explained) / freedom**2).argmin()
        found = mean + (side - self.centre) @ (self.axes * shrunk[best] @ moments).astype(np.float32)
        return found.reshape(len(side), *table.shape[1:]).astype(table.dtype)


def with_items(model: Model, ids: pa.Array, titles: pa.Array, side: np.ndarray) -> Model:
    """The model with these items too, as candidates. Those that it has ratings of stay as they are."""
    predictor, exposure, count = model.predictor, model.exposure, len(model.item_ids)
    index = model.item_index(ids).astype(np.int64)
    is_new = index < 0
    index[is_new] = count + np.arange(is_new.sum())
    is_cold = is_new | ~predictor.item_known.take(index, mode="clip")
    # A model that trained with an item's attributes has its own, better guess.
    guessed = (predictor.scorer.item_covered & model.item_side.any(axis=1)).take(index, mode="clip") & ~is_new
    unmet = is_new | (exposure.item_counts.take(index, mode="clip") == 0)
    regression = SideRegression(model.item_side, model.item_ratings)

    def grown(table: np.ndarray, regressed: np.ndarray | None = None) -> np.ndarray:
        table = np.concatenate([table, np.zeros((is_new.sum(), *table.shape[1:]), table.dtype)])
        if regressed is not None:
            table[index[regressed]] = regression.predict(table, side[regressed])
        return table

    cold = is_cold & ~guessed
    arrays = {
        name: grown(array, cold if name in LINEAR else None) if name.startswith("item_") else array
        for name, array in predictor.scorer.arrays().items()
    }
    arrays["item_covered"][index[cold]] = True
    least_rated = regression.rows[np.argsort(regression.weights, kind="stable")[: len(regression.rows) // 10 + 1]]
    for name, array in arrays.items():
        if name.startswith("item_") and name not in LINEAR and array.dtype.kind == "f":
            array[index[cold]] = array[least_rated].mean(axis=0)
    scorer: Scorer = predictor.scorer.of(arrays)

    wider = copy.copy(model)
    wider.item_index = IdIndex(pa.concat_arrays([model.item_ids, ids.filter(is_new)]), is_sorted=False)
    if model.titles is not None:
        wider.titles = pa.concat_arrays([model.titles, pc.cast(titles.filter(is_new), model.titles.type)])
    wider.item_ratings, wider.item_side = grown(model.item_ratings), grown(model.item_side)
    baseline = replace(predictor.baseline, item=grown(predictor.baseline.item, cold))
    wider.predictor = replace(predictor, scorer=scorer, baseline=baseline, item_known=wider.item_ratings > 0)
    wider.exposure = replace(
        exposure,
        item_vectors=grown(exposure.item_vectors, unmet),
        item_weights=grown(exposure.item_weights),
        item_counts=grown(exposure.item_counts),
    )
    wider.taste = replace(model.taste, item_features=grown(model.taste.item_features, cold))
    wider.offer(np.union1d(model.candidates, index))
    return wider
