"""The splits of a comparison, and one of them in memory."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from ratecast.config import Config
from ratecast.config.compare import Level
from ratecast.dataset import hashing
from ratecast.dataset.folder import Dataset
from ratecast.dataset.splits import split_kind
from ratecast.errors import InputError
from ratecast.evaluation.ranking import share_ranking
from ratecast.models.contract import Problem
from ratecast.models.exposure import Exposure
from ratecast.models.predictor import Predictor, Scale
from ratecast.parallel.group import Group
from ratecast.training.exposure import fit_exposure
from ratecast.training.share import Share

MOST_SPLITS = 1000
FEW = 5  # training ratings
SLICES = {"all": "all items", "few": f"items with 1 to {FEW} ratings", "none": "items with no ratings"}
GROUPS = 64  # of users or items, whose errors are summed apart so that one split can show its own noise


def split_configs(config: Config, dataset: Dataset, repeats: int) -> list[Config]:
    """A config for each split, with which `train` would hold out the same ratings. `repeats` is the default."""
    kind = split_kind(config.split, dataset)
    if kind is None:
        raise InputError("With --holdout 0 there is nothing to score on. Hold out a share, such as 0.1.")
    folds = config.split.folds
    repeats = config.compare.repeats or (repeats if kind == "random" and not folds else 1)
    if repeats * (folds or 1) > MOST_SPLITS:
        raise InputError(f"{repeats} repeats of {folds} folds are over the limit of {MOST_SPLITS:,} splits.")
    splits = [config.split.model_copy(update={"fold": at + 1}) for at in range(folds or 0)] or [config.split]
    seeds = [(config.seed + repeat) % (1 << 63) for repeat in range(repeats)]
    return [config.model_copy(update={"seed": seed, "split": split}) for seed in seeds for split in splits]


class Cut:
    """A whole dataset, cut into `training` and `held` ratings."""

    def __init__(self, dataset: Dataset, config: Config, group: Group) -> None:
        self.dataset, self.config, self.share = dataset, config, Share(dataset, config, group)
        share = self.share
        # Mixed once more, so that it says nothing about the holdout.
        draws = hashing.mix(hashing.salted(share.keys.item, config.seed, hashing.HOLDOUT)) >> np.uint64(32)
        self.is_held = share.held | (draws < int(config.compare.new_items * (1 << 32)))[share.ratings.item]
        self.is_training = ~(self.is_held | share.validating)
        self.held = share.ratings.where(self.is_held)

    def ids(self) -> tuple[pa.Array, pa.Array]:
        """The users' and the items', by index."""
        tables = self.dataset.users(self.share.shards, "id"), self.dataset.items("id")
        users, items = (table["id"].cast(pa.large_string()).combine_chunks() for table in tables)
        return users, items

    def problem(self, level: Level) -> tuple[Problem, Scale]:
        """For the level `attributes`, the dataset itself must have no facts: its LSI vectors would hold them."""
        problem, scale = self.share.problem(self.is_training)
        if level == "ratings":
            emptied = {name: getattr(problem, name)[:, :0] for name in ("attributes", "lsi", "user_attributes")}
            problem = replace(problem, **emptied, facts=lambda: csr_array((len(self.share.keys.item), 0)))
        return problem, scale

    def error_sums(self, predicted: np.ndarray) -> dict[str, Any]:
        """For each of SLICES and each group: the rows, and their squared and absolute errors."""
        held, keys = self.held, self.share.keys
        counts = np.bincount(self.share.ratings.item[self.is_training], minlength=len(keys.item))[held.item]
        error = predicted.astype(np.float64) - held.rating
        by_user, by_item = ((hashing.mix(own) % np.uint64(GROUPS)).astype(np.int8) for own in (keys.user, keys.item))

        def summed(groups: np.ndarray, errors: np.ndarray) -> list[list[Any]]:
            return [np.bincount(groups, weights, GROUPS).tolist() for weights in (None, errors**2, np.abs(errors))]

        # A user's errors go together, except that a rarely rated item's are mostly the item's own.
        rare = {"few": (counts > 0) & (counts <= FEW), "none": counts == 0}
        groups = by_item[held.item] if self.config.compare.new_items else by_user[held.user]
        return {"all": summed(groups, error)} | {
            name: summed(by_item[held.item[rows]], error[rows]) for name, rows in rare.items()
        }

    def ranking(self, predictor: Predictor) -> dict[str, Any] | None:
        """The metrics of its top-N lists, and of popularity's. None if no held-out rating is relevant."""
        masks, config = (self.is_training, self.is_held), self.config
        return share_ranking(self.share, *masks, predictor, self._exposure, config.ranking, config.rank_by)

    @cached_property
    def _exposure(self) -> Exposure:
        return fit_exposure(self.share, self.is_training, self.config.ranking)
