"""Train any model on a group of workers: fit, score on the holdout, then fit on everything."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from ratecast import models
from ratecast.config import Config
from ratecast.dataset.folder import Dataset
from ratecast.models.predictor import Predictor
from ratecast.parallel.group import Group
from ratecast.progress import log, progress
from ratecast.storage.location import Location
from ratecast.training.checkpoints import Checkpoints
from ratecast.training.fit import Fit
from ratecast.training.share import Share

STATE_VERSION = "0.1.0"  # part of each checkpoint's key, so it does not follow the release: a later one must resume it


@dataclass
class Record:
    """How far a run has come. It is saved with each checkpoint."""

    fits_done: int = 0
    epochs_done: int = 0
    fit_seconds: float = 0.0
    scores: dict[str, Any] | None = None
    history: list[dict[str, float]] = field(default_factory=list)  # of the first fit, an entry per epoch


class Run:
    """One worker's part in a training run."""

    def __init__(self, dataset: Dataset, config: Config, checkpoints: Location, group: Group) -> None:
        self.config, self.share = config, Share(dataset, config, group)
        identity = [
            STATE_VERSION,
            dataset.first_users,
            self.share.fingerprint(),
            models.resolve(config.model)[1].model_dump(),
            config.model_dump(include={"seed": True, "model": {"name"}, "training": {"refit", "validation"}}),
        ]
        key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        self.held_predictions = np.zeros(self.share.held.sum(), np.float32)  # by the first fit, on the user's scale
        seconds = config.training.checkpoint_seconds
        self.checkpoints = Checkpoints(checkpoints, key, seconds, self.share, self.held_predictions)
        self.saved = self.checkpoints.latest()
        self.resumed = self.saved is not None
        self.record = Record(**self.saved.manifest["record"]) if self.saved else Record()

    def train(self) -> tuple[Predictor, np.ndarray]:
        """The model to keep, and the mask of the ratings that it trained on."""
        share, record = self.share, self.record
        training = ~(share.held | share.validating)
        if not record.fits_done:
            predictor = self._fit(training, "Training")
            if not (self.config.training.refit and (share.split or self.config.training.validation)):
                return predictor, training
            del predictor
            record.fits_done, record.epochs_done = 1, 0
        training[:] = True
        return self._fit(training, "Refitting on all ratings"), training

    def _fit(self, training: np.ndarray, label: str) -> Predictor:
        share, record, began = self.share, self.record, time.perf_counter() - self.record.fit_seconds
        fit, is_first = Fit(self.config.model, *share.problem(training)), not record.fits_done
        trainer, validation = fit.trainer, share.ratings.where(share.validating)
        log.info(f"{label}: {self.config.model.name} ({self.config.model.preset}), {fit.ratings:,} ratings")
        if self.saved:
            log.info(f"Resuming after epoch {record.epochs_done} of {trainer.epochs}")
            self.checkpoints.restore(trainer.state(), self.saved)
            self.saved = None
        with progress("Epoch", trainer.epochs) as advance:
            while (epoch := record.epochs_done) < trainer.epochs:
                entry = {"training_rmse": fit.epoch(epoch)}
                if is_first:
                    if self.config.training.validation and (found := fit.score(fit.predictor(), validation)):
                        entry["validation_rmse"] = found["rmse"]
                    record.history.append(entry)
                record.epochs_done, record.fit_seconds = epoch + 1, time.perf_counter() - began
                advance(epoch + 1, ", ".join(f"{name} {value:.4f}" for name, value in entry.items()))
                if self.checkpoints.is_due():
                    self.checkpoints.save(trainer.state(), asdict(record))
        predictor = fit.predictor(finished=True)
        record.fit_seconds = time.perf_counter() - began
        if is_first and share.split:
            held = share.ratings.where(share.held)
            self.held_predictions[:] = predicted = predictor.predict(held.user, held.item)
            record.scores = fit.assess(predictor, held, predicted)
        return predictor
