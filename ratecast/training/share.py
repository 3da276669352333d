"""One worker's share of a dataset, split, and the problems that it poses to a model."""

import zlib

import numpy as np

from ratecast.config import Config
from ratecast.dataset import hashing
from ratecast.dataset.folder import Dataset, Ratings, as_matrix
from ratecast.dataset.splits import Keys, held_out, split_kind
from ratecast.errors import InputError
from ratecast.models.bias import BiasSettings, fit_offsets
from ratecast.models.contract import Problem
from ratecast.models.predictor import Scale
from ratecast.parallel.group import Group

EXTRA_COLUMNS = {"time": ["time"], "last": ["time"], "file": ["held"]}


class Share:
    def __init__(self, dataset: Dataset, config: Config, group: Group) -> None:
        self.group, self.seed = group, config.seed
        self.shards = group.own_shards(dataset.manifest["shards"]["ratings"])
        first = dataset.first_users
        self.users_of = {
            at: slice(*(first[at + end] - first[self.shards.start] for end in (0, 1))) for at in self.shards
        }
        items = dataset.items("id_key", "attributes", "lsi")
        self.attributes, self.lsi = as_matrix(items["attributes"]), as_matrix(items["lsi"])
        self.keys = Keys(dataset.users(self.shards, "id_key")["id_key"].to_numpy(), items["id_key"].to_numpy())
        self.user_attributes, self.seen = dataset.user_attributes(self.shards), dataset.seen(self.shards)
        self.facts = dataset.item_facts

        self.split = split_kind(config.split, dataset)
        ratings = dataset.ratings(self.shards, *EXTRA_COLUMNS.get(self.split or "", []))
        self.held = np.zeros(len(ratings), bool)
        if self.split:
            self.held = held_out(self.split, config.split, config.seed, ratings, self.keys, group.total)
            if not group.total(self.held.sum()):
                raise InputError(
                    f"The {self.split} split holds out no rating. Hold out more, or train unscored with --holdout 0. "
                    "For the training file of an earlier split, give its --test file or another --seed."
                )
        self.ratings = Ratings(ratings.user, ratings.item, ratings.rating)
        self.validating = np.zeros(len(ratings), bool)
        if config.training.validation:
            drawn = self.keys.draw(ratings, config.training.validation, config.seed, hashing.VALIDATION)
            self.validating = drawn & ~self.held

    def problem(self, training: np.ndarray) -> tuple[Problem, Scale]:
        """Everything in it, the scale too, comes from the ratings that the mask selects."""
        own = self.ratings if training.all() else self.ratings.where(training)
        extremes = self.group.gather((own.rating.min(initial=np.inf), own.rating.max(initial=-np.inf)))
        # By way of text, so that a float32 0.1 is the user's 0.1.
        scale = Scale(float(str(min(low for low, _ in extremes))), float(str(max(high for _, high in extremes))))
        if not scale.low < scale.high:
            left = "no rating" if scale.low > scale.high else f"only ratings of {scale.low:g}"
            raise InputError(f"The split leaves {left} to train on. Hold out less.")
        rating = scale.inward(own.rating)
        user_counts = np.bincount(own.user, minlength=len(self.keys.user))
        item_counts = self.group.total(np.bincount(own.item, minlength=len(self.keys.item)))
        ratings = own.user, own.item, rating
        baseline = fit_offsets(*ratings, user_counts, item_counts, self.group, BiasSettings())
        problem = Problem(
            *ratings,
            self.keys.user,
            self.keys.item,
            user_counts,
            item_counts,
            self.users_of,
            self.attributes,
            self.lsi,
            self.facts,
            self.user_attributes,
            baseline,
            self.seed,
            self.group,
        )
        return problem, scale

    def fingerprint(self) -> list[int]:
        """Of all workers' ratings, splits and features: the same for the same data, however it is divided."""
        pairs = self.keys.of_pairs(self.ratings, 0, hashing.FINGERPRINT)
        total = 0
        for start in range(0, len(pairs), 1 << 16):
            rows = slice(start, start + (1 << 16))
            cells = pairs[rows].astype(np.uint64) << np.uint64(32) | self.ratings.rating[rows].view(np.uint32)
            total += int(hashing.mix(hashing.mix(cells) + self.held[rows]).sum())
        for users in self.users_of.values():  # a checksum a shard, so that their sum does not depend on the workers
            total += zlib.crc32(self.user_attributes[users].tobytes())
        features = (zlib.crc32(part.tobytes()) for part in (self.keys.item, self.attributes, self.lsi))
        return [sum(self.group.gather(total)) % (1 << 64), *features]
