"""Prediction intervals: a spread for each pair, times the multiple of it that covered enough held-out ratings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from ratecast.errors import InputError
from ratecast.models.predictor import Predictor

LEVELS = np.linspace(0, 1, 201)
EDGES = np.geomspace(1e-3, 1e3, 8192)  # of a histogram of errors in spreads: unlike quantiles, it adds up over workers


@dataclass(frozen=True)
class Pairs:
    """Indices, -1 if unknown, and how many ratings the model has of each pair's user and item."""

    user: np.ndarray
    item: np.ndarray
    user_ratings: np.ndarray
    item_ratings: np.ndarray

    def ignorance(self) -> np.ndarray:
        """What the variance of a model that knows none is a weighted sum of."""
        return np.stack([np.ones(len(self.user)), (1.0 + self.user_ratings) ** -0.5, (1.0 + self.item_ratings) ** -0.5])


def calibrate(
    predictor: Predictor, pairs: Pairs, absolute_errors: np.ndarray, total: Callable[[np.ndarray], np.ndarray]
) -> dict[str, Any]:
    """From one worker's held-out ratings; `total` sums over the workers."""
    error = absolute_errors / _unit(predictor)
    terms = pairs.ignorance()
    weights = _positive_fit(total(terms @ terms.T), total(terms @ error**2))
    bins = np.searchsorted(EDGES[:-1], error / _spread(predictor, pairs, weights))
    below = np.cumsum(total(np.bincount(bins, minlength=len(EDGES))))
    multiples = EDGES[np.searchsorted(below, LEVELS * below[-1])]
    return {"rows": int(below[-1]), "weights": weights, "multiples": multiples.round(4).tolist()}


def bounds(
    predictor: Predictor, calibration: dict[str, Any] | None, pairs: Pairs, prediction: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The `low` and `high` that hold a share `level` of ratings, inside the scale."""
    if not 0 < level < 1:
        raise InputError(f"--interval is a share between 0 and 1, such as 0.9, not {level:g}.")
    if calibration:
        # One more rating, the next, is as likely to fall in any gap between the held-out errors, or beyond them all.
        reach = np.interp(level * (1 + 1 / calibration["rows"]), LEVELS, calibration["multiples"], right=math.inf)
    else:
        reach = NormalDist().inv_cdf((1 + level) / 2)
    half = reach * _unit(predictor) * _spread(predictor, pairs, calibration and calibration["weights"])
    return np.maximum(prediction - half, predictor.scale.low), np.minimum(prediction + half, predictor.scale.high)


def _spread(predictor: Predictor, pairs: Pairs, weights: Any) -> np.ndarray:
    variance = predictor.scorer.variance(pairs.user, pairs.item)
    if variance is None and not weights:
        raise InputError("This model takes its intervals from held-out ratings, and had none. Train it with --holdout.")
    return np.sqrt(np.maximum(weights @ pairs.ignorance() if variance is None else variance, 1e-6))


def _unit(predictor: Predictor) -> float:
    return (predictor.scale.high - predictor.scale.low) / 4


def _positive_fit(gram: np.ndarray, moments: np.ndarray) -> list[float]:
    """Least squares, less each term whose weight would be negative: knowing less must not narrow an interval."""
    kept = list(range(len(moments)))
    while (found := np.linalg.lstsq(gram[np.ix_(kept, kept)], moments[kept])[0]).min() < 0 and len(kept) > 1:
        del kept[found.argmin()]
    return np.bincount(kept, found, len(moments)).astype(float).tolist()
