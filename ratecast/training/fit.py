"""One model being fitted to one set of ratings, an epoch at a time."""

import math
from typing import Any

import numpy as np

from ratecast import models
from ratecast.config import Model
from ratecast.dataset.folder import Ratings
from ratecast.errors import DivergedError
from ratecast.models.contract import Problem
from ratecast.models.predictor import BASES, Predictor, Scale
from ratecast.training import tally
from ratecast.training.allocator import reusing_memory
from ratecast.training.intervals import Pairs, calibrate
from ratecast.training.memory import check_fits

DIVERGED_RMSE = 6.0  # on 1..5: worse than predicting zero for everything, which is where training starts
USELESS_RMSE = 2.0  # worse than always predicting 3 can be


class Fit:
    def __init__(self, model: Model, problem: Problem, scale: Scale) -> None:
        """Keeps none of the problem's ratings: the trainer has its own copy."""
        trainer_class, settings = models.resolve(model)
        check_fits(model.name, trainer_class.footprint(settings, problem), problem.group)
        self.trainer, self.group = trainer_class(settings, problem), problem.group
        self.baseline, self.scale, self.ratings = problem.baseline, scale, int(problem.item_counts.sum())
        self.known = problem.user_counts > 0, problem.item_counts > 0
        self.user_counts, self.item_counts = problem.user_counts, problem.item_counts
        self.least_error = math.inf

    def epoch(self, index: int) -> float:
        """The training RMSE, on the user's scale."""
        with reusing_memory():
            error = math.sqrt(self.group.sum_(self.trainer.epoch(index)).item() / self.ratings)
        # A model that is still improving may only be short of epochs; one that has collapsed has been better.
        is_lost = error > min(DIVERGED_RMSE, max(USELESS_RMSE, self.least_error))
        self.least_error = min(self.least_error, error)
        if not math.isfinite(error) or (is_lost and index + 1 == self.trainer.epochs):
            raise _diverged(f"by epoch {index + 1}")
        return error * (self.scale.high - self.scale.low) / 4

    def predictor(self, finished: bool = False) -> Predictor:
        """The model as it stands; if `finished`, as it is to be stored."""
        scorer = self.trainer.export()
        if self.group.total(sum(not np.isfinite(array).all() for array in scorer.arrays().values())):
            raise _diverged("in its last steps")
        return Predictor(self.trainer.finish(scorer) if finished else scorer, self.baseline, self.scale, *self.known)

    def score(self, predictor: Predictor, own: Ratings) -> dict[str, Any] | None:
        """Over every worker's `own` ratings; None if they have none."""
        sums = self.group.total(tally.tally(predictor, own.user, own.item, own.rating))
        return tally.scores(sums) if sums[:, 0].any() else None

    def assess(self, predictor: Predictor, held: Ratings, predicted: np.ndarray) -> dict[str, Any]:
        """The scores of a holdout's predictions, also by activity, and the calibration of intervals."""
        each, total = tally.losses(predictor, held, predicted), self.group.total
        pairs = Pairs(held.user, held.item, self.user_counts[held.user], self.item_counts[held.item])
        scores = tally.scores(total(tally.summed(each, predictor.basis(held.user, held.item), len(BASES))))
        calibration = calibrate(predictor, pairs, each[1], total)
        return scores | {"by_activity": self.by_activity(held, each), "calibration": calibration}

    def by_activity(self, held: Ratings, losses: list[np.ndarray]) -> dict[str, Any]:
        """Scores by how many ratings of the user, and of the item, the model trained on."""
        found = {}
        for side, counts, index in ("users", self.user_counts, held.user), ("items", self.item_counts, held.item):
            banded = tally.summed(losses, tally.activity_band(counts)[index], len(tally.ACTIVITY))
            found[side] = tally.activity_scores(self.group.total(banded))
        return found


def _diverged(when: str) -> DivergedError:
    return DivergedError(f"Training diverged {when}. Lower the learning rate, model.rate.")
