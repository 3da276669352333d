"""What each training worker runs, in this process or under an engine: train, then write its part of the model."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ratecast.config import Config
from ratecast.dataset.folder import Dataset
from ratecast.models.predictor import Predictor
from ratecast.parallel.group import Group
from ratecast.scoring.holdout import write_holdout
from ratecast.scoring.model import Fitted, write_items, write_users
from ratecast.scoring.rated import Rated
from ratecast.storage.location import Location
from ratecast.storage.store import Generation
from ratecast.storage.visibility import check_sees, check_sees_marked
from ratecast.training.driver import Run
from ratecast.training.exposure import fit_exposure
from ratecast.training.memory import naming_shortage
from ratecast.training.relevance import relevant_rating
from ratecast.training.share import Share
from ratecast.training.taste import fit_taste


@dataclass(frozen=True)
class TrainingJob:
    dataset: Generation
    config: Config
    checkpoints: Location
    model: Location  # the new generation's folder, which the caller marks and commits

    def __call__(self, group: Group) -> dict[str, Any]:
        """Return the fields of `Trained` that the workers know; they are the same on each."""
        with naming_shortage(group.device):
            return self._train(group)

    def _train(self, group: Group) -> dict[str, Any]:
        check_sees(self.dataset)
        check_sees_marked(self.model)
        if group.leads:
            (self.model / "users").delete()  # a failed attempt may have had more workers, and so more parts
        dataset = Dataset(self.dataset)
        run = Run(dataset, self.config, self.checkpoints, group)
        predictor, trained = run.train()
        share, began = run.share, time.perf_counter()
        fitted = self._with_ranking(share, predictor, trained)
        ranking_seconds = group.leaders(time.perf_counter() - began)
        write_users(self.model, group.rank, dataset.users(share.shards, "id"), fitted)
        held = share.ratings.where(share.held)
        write_holdout(self.model, group.rank, len(share.keys.user), held, run.held_predictions)
        if group.leads:
            write_items(self.model, dataset.items("id", "title"), fitted)
        group.gather(None)  # the leader's return says that every part is written
        return (run.record.scores or {}) | {
            "split": run.share.split,
            "fit_seconds": run.record.fit_seconds,
            "ranking_seconds": ranking_seconds,
            "workers": group.size,
            "device": group.device.type,
            "resumed": run.resumed,
            "history": run.record.history,
        }

    def _with_ranking(self, share: Share, predictor: Predictor, trained: np.ndarray) -> Fitted:
        ranking, scale, items = self.config.ranking, predictor.scale, len(share.keys.item)
        exposure = fit_exposure(share, trained, ranking)
        return Fitted(
            predictor,
            exposure,
            fit_taste(share, trained, predictor, exposure),
            Rated.merged(len(share.keys.user), share.ratings, trained, share.seen, scale),
            relevant_rating(share.ratings.rating[trained], scale, ranking.relevant, share.group),
            share.group.total(np.bincount(share.ratings.item[trained], minlength=items)),
            np.hstack([torch.from_numpy(part).half() for part in (share.attributes, share.lsi)]),
        )


@dataclass(frozen=True)
class InThisProcess:
    """The engine of a run that names no workers."""

    device: str

    def train(self, job: TrainingJob) -> dict[str, Any]:
        return job(Group(self.device))
