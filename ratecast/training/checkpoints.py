"""A run's full state, saved by virtual shard so that any number of workers can take it up."""

import time
from typing import Any

import numpy as np
import torch

from ratecast.errors import InputError
from ratecast.models.contract import State
from ratecast.progress import log
from ratecast.storage.formats import read_arrays, write_arrays
from ratecast.storage.location import Location
from ratecast.storage.store import Generation, Store
from ratecast.training.share import Share

# By default. At a fixed interval, ten times the state would be saved ten times as often in a run ten times as long.
LEAST_SECONDS, TRAINING_PER_SAVE = 30, 20


class Checkpoints:
    def __init__(
        self, folder: Location, key: str, seconds: float | None, share: Share, held_predictions: np.ndarray
    ) -> None:
        """`key` stands for the data and settings: a checkpoint with another key is never used.

        `held_predictions`, one for each of the share's held-out ratings, are saved and restored with the state.
        """
        self.store, self.key, self.seconds = Store(folder, "checkpoint"), key, seconds
        self.users_of, self.group = share.users_of, share.group
        held_users, predictions = share.ratings.user[share.held], torch.from_numpy(held_predictions)
        self.held_of = {
            shard: predictions[slice(*np.searchsorted(held_users, np.array([users.start, users.stop], np.int32)))]
            for shard, users in self.users_of.items()
        }
        self.last_saved, self.save_seconds = time.monotonic(), 0.0

    def latest(self) -> Generation | None:
        return self.group.leaders(self._open() if self.group.leads else None)

    def is_due(self) -> bool:
        wait = max(LEAST_SECONDS, TRAINING_PER_SAVE * self.save_seconds) if self.seconds is None else self.seconds
        return self.group.leaders(time.monotonic() - self.last_saved >= wait)

    def save(self, state: State, record: dict[str, Any]) -> None:
        began, folder = time.monotonic(), self.group.leaders(self.store.new_generation())
        parts = self._parts(state) | ({"shared.safetensors": state.shared} if self.group.leads else {})
        checksums = {
            name: write_arrays(folder / name, {key: tensor.cpu().numpy() for key, tensor in tensors.items()})
            for name, tensors in parts.items()
        }
        all_checksums = {name: crc for own in self.group.gather(checksums) for name, crc in own.items()}
        if self.group.leads:
            self.store.commit(folder, {"key": self.key, "record": record, "checksums": all_checksums})
        self.group.gather(None)  # no worker may start the next one while the leader clears old generations
        self.last_saved = time.monotonic()
        self.save_seconds = self.last_saved - began

    def restore(self, state: State, saved: Generation) -> None:
        for name, tensors in (self._parts(state) | {"shared.safetensors": state.shared}).items():
            arrays = read_arrays(saved.folder / name, saved.manifest["checksums"][name])
            for key, tensor in tensors.items():
                tensor.copy_(torch.from_numpy(arrays[key]))

    def _parts(self, state: State) -> dict[str, dict[str, torch.Tensor]]:
        return {
            f"shard-{shard:04d}.safetensors": {key: tensor[users] for key, tensor in state.owned.items()}
            | {"held_predictions": self.held_of[shard]}
            for shard, users in self.users_of.items()
            if users.stop > users.start
        }

    def _open(self) -> Generation | None:
        if self.store.manifest() is None:
            return None
        try:
            saved = self.store.open()
        except InputError as error:
            log.warning(f"Starting afresh. {error}")
            return None
        if saved.manifest["key"] != self.key:
            log.info("Starting afresh: the checkpoint is of other data or settings")
            return None
        return saved
