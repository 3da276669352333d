"""A fitted model on the user's own scale, with a guess for every pair. Training and scoring both predict with it."""

from dataclasses import dataclass

import numpy as np

from ratecast.models.factors import Offsets
from ratecast.models.scorer import Scorer

BASES = ("known", "new_user", "new_item", "new_both")


@dataclass(frozen=True)
class Scale:
    """Maps the training ratings' range onto 1..5 and back."""

    low: float
    high: float

    @property
    def size(self) -> float:
        return max(-self.low, self.high)

    def inward(self, ratings: np.ndarray) -> np.ndarray:
        return (1 + (ratings.astype(np.float64) - self.low) * (4 / (self.high - self.low))).astype(np.float32)

    def outward(self, scores: np.ndarray, clip: bool = True) -> np.ndarray:
        ratings = self.low + (scores.astype(np.float64) - 1) * ((self.high - self.low) / 4)
        return ratings.clip(self.low, self.high, out=ratings) if clip else ratings


@dataclass(frozen=True)
class Predictor:
    """Index -1 is an unknown id. A user or item is known if the model trained on a rating of theirs."""

    scorer: Scorer
    baseline: Offsets
    scale: Scale
    user_known: np.ndarray
    item_known: np.ndarray

    def basis(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Indices into BASES."""
        new_user, new_item = (user < 0) | ~self.user_known[user], (item < 0) | ~self.item_known[item]
        return new_user.view(np.int8) + 2 * new_item.view(np.int8)

    def scores(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """On the 1..5 scale, unclipped."""
        scores = self.scorer.predict(user, item)
        rest = np.flatnonzero((user < 0) | (item < 0) | ~self.user_known[user] | ~self.scorer.item_covered[item])
        scores[rest] = self.baseline.predict(user[rest], item[rest])
        return scores

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.scale.outward(self.scores(user, item))

    def predict_baseline(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.scale.outward(self.baseline.predict(user, item))
