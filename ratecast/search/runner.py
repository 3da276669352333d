"""One worker's part in trial after trial. It loads its share once, and no trial is given the test ratings."""

import math
import time
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from ratecast.config import Config, Model
from ratecast.config.tune import Tune
from ratecast.dataset.folder import Dataset
from ratecast.errors import DivergedError, InputError, TooLargeError
from ratecast.evaluation.ranking import share_ranking
from ratecast.parallel.group import Group
from ratecast.search.table import Status
from ratecast.storage.store import Generation
from ratecast.storage.visibility import check_sees
from ratecast.training.exposure import fit_exposure
from ratecast.training.fit import Fit
from ratecast.training.memory import naming_shortage
from ratecast.training.share import Share

REDUCTION = 3  # a third of the trials go on from each rung, for three times as long
RUNGS = (1, 3, 9)  # in ninths of a trial's epochs


@dataclass(frozen=True)
class Reached:
    loss: float | None  # the goal, negated if more is better
    rmse: float | None
    epochs: int
    seconds: float
    status: Status | None  # None while there is more to do
    failure: str | None = None


class Runner:
    def __init__(self, dataset: Generation, config: Config, group: Group) -> None:
        check_sees(dataset)
        share, self.group = Share(Dataset(dataset), config, group), group
        self.validation = share.ratings.where(share.validating)
        if not group.total(len(self.validation)):
            raise InputError("There are too few ratings to leave any for validation. Raise tune.validation.")
        training = ~(share.held | share.validating)
        self.problem, self.scale = share.problem(training)
        self.goal = (config.tune or Tune()).goal
        if self.goal != "rmse":
            exposure = fit_exposure(share, training, config.ranking)
            judged = partial(share_ranking, share, training, share.validating)
            self.rank = lambda predictor: judged(predictor, exposure, config.ranking, config.rank_by)

    def begin(self, model: Model, seconds_left: float) -> None:
        self.model, self.deadline = model, time.monotonic() + seconds_left
        self.fit: Fit | None = None
        self.epochs, self.seconds = 0, 0.0

    def advance(self, rung: int) -> Reached:
        """Train up to one of RUNGS, and validate."""
        began, loss, rmse, failure = time.perf_counter(), None, None, None
        try:
            # One worker's own shortage leaves the others inside a sum, so a larger group has to be replaced.
            with naming_shortage(self.group.device) if self.group.size == 1 else nullcontext():
                if (status := self._train(rung)) != "out of time":
                    loss, rmse = self._validate()
        except (DivergedError, TooLargeError) as error:
            status, failure = "failed", str(error).partition(". ")[0]
        self.seconds += time.perf_counter() - began
        return Reached(loss, rmse, self.epochs, self.seconds, status, failure)

    def _train(self, rung: int) -> Status | None:
        fit = self.fit = self.fit or Fit(self.model, self.problem, self.scale)
        while self.epochs < math.ceil(fit.trainer.epochs * rung / RUNGS[-1]):
            if self.deadline < math.inf and self.group.leaders(time.monotonic() > self.deadline):
                return "out of time"
            fit.epoch(self.epochs)
            self.epochs += 1
        return "complete" if self.epochs >= fit.trainer.epochs else None

    def _validate(self) -> tuple[float, float]:
        """The loss and the RMSE."""
        assert self.fit
        predictor = self.fit.predictor()
        found = self.fit.score(predictor, self.validation)
        assert found
        if self.goal == "rmse":
            return found["rmse"], found["rmse"]
        if (ranked := self.rank(predictor)) is None:
            raise InputError("No validation rating is high enough to be relevant. Lower ranking.relevant.")
        return -ranked[self.goal], found["rmse"]
