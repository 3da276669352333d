"""A new model's error beside the current one's, on ratings that neither has trained on.

A stored model has usually been refitted on every rating, and a night may bring no new ones. So the comparison is
between the two scored fits, whose predictions for their holdouts are stored. A random split hashes each pair of ids,
so both held out the same ratings, and both lacked the same share of their data.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ratecast.scoring.holdout import read_holdout
from ratecast.scoring.model import Model
from ratecast.scoring.rated import cell_keys

FEWEST_ROWS = 30
AMPLE_ROWS = 1000


@dataclass(frozen=True)
class Errors:
    """Two models' errors on the same ratings."""

    user: np.ndarray
    current: np.ndarray
    new: np.ndarray

    def scores(self) -> dict[str, float]:
        current, new = (float(np.sqrt(np.mean(np.square(own, dtype=np.float64)))) for own in (self.current, self.new))
        return {"rows": len(self.user), "current_rmse": current, "new_rmse": new}

    def is_worse(self, tolerance: float, confidence: float) -> bool:
        """A one-sided, paired test that the new RMSE is more than `1 + tolerance` times the current one."""
        excess = np.square(self.new, dtype=np.float64) - np.square(self.current * (1 + tolerance), dtype=np.float64)
        spread = excess - excess.mean()
        # One user's errors go together, so they count as less evidence than as many errors of different users.
        variance = max(np.square(np.bincount(self.user, spread)).sum(), np.square(spread).sum())
        return bool(excess.sum() > NormalDist().inv_cdf(confidence) * np.sqrt(variance))


def paired_errors(model: Model, successor: Model) -> dict[str, Errors]:
    """The sets of ratings to judge by: those that both `held_out`, and `fresh` ones. There may be neither."""
    before, now = read_holdout(model.generation), read_holdout(successor.generation)
    user, item = model.user_index(successor.user_ids)[now.user], model.item_index(successor.item_ids)[now.item]
    keys = cell_keys(before.user, before.item), cell_keys(user, item)
    _, earlier, later = np.intersect1d(*keys, return_indices=True)  # an unknown id makes a key negative
    # The ratings as they were then: if tonight's are garbled, a model that has learnt nothing fits them best.
    rating = before.rating[earlier]
    found = {"held_out": Errors(now.user[later], before.prediction[earlier] - rating, now.prediction[later] - rating)}
    if len(later) < AMPLE_ROWS:  # second best, for it sets a scored fit against a model that lacked no ratings
        is_fresh = ~model.rated.was_trained_on(user, item)
        is_fresh[later] = False
        rating, predicted = now.rating[is_fresh], model.predictor.predict(user[is_fresh], item[is_fresh])
        found["fresh"] = Errors(now.user[is_fresh], predicted - rating, now.prediction[is_fresh] - rating)
    return {name: errors for name, errors in found.items() if len(errors.user) >= FEWEST_ROWS}
