"""One model on one split. Each run's outcome is stored as it ends, which is all that a comparison needs to carry on."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ratecast import __version__, models
from ratecast.config import Config, Model
from ratecast.config.compare import Level
from ratecast.dataset.folder import Dataset
from ratecast.errors import DivergedError
from ratecast.evaluation.cuts import Cut
from ratecast.evaluation.statistics import errors_of
from ratecast.models.contract import Problem
from ratecast.models.predictor import Scale
from ratecast.parallel.group import Group
from ratecast.progress import log, progress
from ratecast.storage.location import Location
from ratecast.storage.store import Generation
from ratecast.storage.visibility import check_sees
from ratecast.training.checkpoints import Checkpoints
from ratecast.training.fit import Fit
from ratecast.training.memory import naming_shortage
from ratecast.training.tally import losses

DECIDING: Any = {
    "seed": True,
    "split": True,
    "training": {"validation"},
    "compare": {"new_items", "ranking"},
}


@dataclass
class Outcome:
    sums: dict[str, Any] = field(default_factory=dict)  # as `Cut.error_sums` gives them
    by_activity: dict[str, Any] | None = None
    ranking: dict[str, Any] | None = None
    history: list[float] = field(default_factory=list)  # the training RMSE of each epoch
    probed: dict[str, dict[str, float]] = field(default_factory=dict)  # the test errors after some epochs
    fit_seconds: float | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Run:
    label: str
    dataset: Generation
    fingerprint: str  # the dataset's
    config: Config  # with the split's seed and fold
    model: Model
    level: Level
    folder: Location  # of all runs
    probes: tuple[int, ...] = ()  # epochs after which to score it too

    @cached_property
    def split_key(self) -> str:
        deciding = DECIDING | ({"ranking": True, "recommend": {"rank_by"}} if self.config.compare.ranking else {})
        return key_of([__version__, self.fingerprint, self.config.model_dump(mode="json", include=deciding)])

    @cached_property
    def key(self) -> str:
        """Stands for all that the outcome depends on."""
        settings = models.resolve(self.model)[1].model_dump(mode="json")
        return key_of([self.split_key, self.model.name, settings, self.level, self.probes])

    @property
    def file(self) -> Location:
        return self.folder / f"{self.key}.json"

    def outcome(self) -> Outcome | None:
        """None if it has yet to run, or if its file is damaged."""
        try:
            return Outcome(**json.loads(self.file.read_bytes()))
        except FileNotFoundError, ValueError, TypeError:
            return None

    def finish(self, outcome: Outcome, done: int, total: int) -> None:
        self.file.write_bytes(json.dumps(asdict(outcome)).encode())
        found = outcome.failure or f"RMSE {errors_of(outcome.sums['all'])['rmse']:.4f} in {outcome.fit_seconds:.1f} s"
        log.info(f"[{done}/{total}] {self.label}: {found}")


class Runner:
    """Makes run after run in one process, and keeps the last split in memory."""

    def __init__(self, device: str) -> None:
        self.group, self.loaded = Group(device), ("", "")

    def __call__(self, run: Run) -> Outcome:
        with naming_shortage(self.group.device):
            self._load(run)
            return self._make(run)

    def _make(self, run: Run) -> Outcome:
        seconds, no_predictions = run.config.training.checkpoint_seconds, np.zeros(0, np.float32)
        checkpoints = Checkpoints(run.folder / run.key, run.key, seconds, self.cut.share, no_predictions)
        try:
            outcome = self._fit(run, checkpoints)
        except DivergedError as error:
            outcome = Outcome(failure=str(error).partition(". ")[0])
        checkpoints.store.clear()
        return outcome

    def _load(self, run: Run) -> None:
        if self.loaded == (run.split_key, run.level):
            return
        if self.loaded[0] != run.split_key:
            check_sees(run.dataset)
            self.loaded = "", ""
            self.cut = Cut(Dataset(run.dataset), run.config, self.group)
        began = time.perf_counter()
        self.posed: tuple[Problem, Scale] = self.cut.problem(run.level)
        self.posing_seconds = time.perf_counter() - began  # every model needs these offsets, so each is charged
        self.loaded = run.split_key, run.level

    def _fit(self, run: Run, checkpoints: Checkpoints) -> Outcome:
        held, outcome = self.cut.held, Outcome()
        models.resolve(run.model)  # its imports are no part of its time
        began = time.perf_counter() - self.posing_seconds
        fit = Fit(run.model, *self.posed)
        if saved := checkpoints.latest():
            checkpoints.restore(fit.trainer.state(), saved)
            outcome = Outcome(**saved.manifest["record"])
            began = time.perf_counter() - (outcome.fit_seconds or 0)
            log.info(f"{run.label}: resuming after epoch {len(outcome.history)}")
        with progress(f"{run.label}: epoch", fit.trainer.epochs) as advance:
            while (epoch := len(outcome.history)) < fit.trainer.epochs:
                outcome.history.append(fit.epoch(epoch))
                outcome.fit_seconds = time.perf_counter() - began
                if epoch + 1 in run.probes:
                    predicted = fit.predictor().predict(held.user, held.item)
                    outcome.probed[str(epoch + 1)] = errors_of(self.cut.error_sums(predicted)["all"])
                if checkpoints.is_due():
                    checkpoints.save(fit.trainer.state(), asdict(outcome))
                began = time.perf_counter() - outcome.fit_seconds
                advance(epoch + 1)
        predictor = fit.predictor(finished=True)
        outcome.fit_seconds = time.perf_counter() - began
        predicted = predictor.predict(held.user, held.item)
        outcome.sums = self.cut.error_sums(predicted)
        outcome.by_activity = fit.by_activity(held, losses(predictor, held, predicted))
        if run.config.compare.ranking:
            outcome.ranking = self.cut.ranking(predictor)
        return outcome


def key_of(identity: Any) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]
