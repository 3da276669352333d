"""Errors as sums, which add up over batches and workers."""

from typing import Any

import numpy as np

from ratecast.dataset.folder import Ratings
from ratecast.models.predictor import BASES, Predictor

ACTIVITY = (0, 1, 3, 10, 30, 100, 300, 1000)  # each band's least number of training ratings


def losses(predictor: Predictor, own: Ratings, predicted: np.ndarray) -> list[np.ndarray]:
    """Each rating's squared and absolute error, and the baseline's squared error."""
    error = predicted - own.rating
    return [error**2, np.abs(error), (predictor.predict_baseline(own.user, own.item) - own.rating) ** 2]


def summed(each: list[np.ndarray], kind: np.ndarray, kinds: int) -> np.ndarray:
    """Per kind of rating: the rows, then the sum of each of `losses`."""
    return np.stack([np.bincount(kind, weight, kinds) for weight in (None, *each)], axis=1, dtype=np.float64)


def tally(predictor: Predictor, user: np.ndarray, item: np.ndarray, rating: np.ndarray) -> np.ndarray:
    """Summed by basis."""
    each = losses(predictor, Ratings(user, item, rating), predictor.predict(user, item))
    return summed(each, predictor.basis(user, item), len(BASES))


def scores(sums: np.ndarray) -> dict[str, Any]:
    """From a tally of at least one row."""
    by_basis = {basis: _means(*row) for basis, row in zip(BASES, sums.tolist(), strict=True) if row[0]}
    return _means(*sums.sum(axis=0).tolist()) | {"by_basis": by_basis}


def activity_band(counts: np.ndarray) -> np.ndarray:
    return np.searchsorted(ACTIVITY, counts, side="right") - 1


def activity_scores(sums: np.ndarray) -> list[dict[str, Any]]:
    """From sums by `activity_band`. The last band has no `most`."""
    bands = zip(ACTIVITY, [*(least - 1 for least in ACTIVITY[1:]), None], sums.tolist(), strict=True)
    return [{"least": least, "most": most} | _means(*row) for least, most, row in bands if row[0]]


def _means(rows: float, squared: float, absolute: float, baseline: float) -> dict[str, Any]:
    rmse, baseline_rmse = (squared / rows) ** 0.5, (baseline / rows) ** 0.5
    return {"rows": int(rows), "rmse": rmse, "mae": absolute / rows, "baseline_rmse": baseline_rmse}
