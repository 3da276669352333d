"""The semi-autoencoder over items. `autorec`, `hcrsa`, `prkg` and `mfsae` differ in what they feed it."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ratecast.config.space import Range, Space
from ratecast.dataset import hashing
from ratecast.dataset.folder import Ratings
from ratecast.dataset.splits import Keys
from ratecast.models.contract import Problem
from ratecast.models.factors import Factors
from ratecast.models.gradient import GradientSettings, GradientTrainer, Loss, Schedule, Streamed, on_host
from ratecast.models.sparse import Cells, Decode, Encode
from ratecast.parallel.autograd import SumOverWorkers, UsedByEachWorker

PAPER_BATCH = 300
BIAS_DECAY = 10.0  # per epoch: as five ratings at the baseline would pull


class AutoencoderSettings(GradientSettings):
    epochs: int = Field(50, ge=1)
    rate: float = Field(0.004, gt=0)
    schedule: Schedule = "cosine"
    hidden: int = Field(256, ge=1, le=16_384)
    steps: int = Field(8, ge=1)  # per epoch. Each updates every user's weights, so their number sets the cost
    batch: int | None = Field(None, ge=1)  # items per step; overrides `steps`
    decay: float | None = Field(None, ge=0)  # Adam's weight decay per step of 300 items; None follows the data
    spread: float = Field(0.01, gt=0)  # of the starting weights
    dropout: float = Field(0.4, ge=0, lt=1)  # of the input ratings
    residual: bool = True  # learn what the `bias` model leaves, from a centred code and with an offset per item
    damping: float = Field(0.25, ge=0, le=1)  # an item's input shrinks by its number of ratings to this power


PAPER: dict[str, Any] = {  # the MFSAE paper runs all four with these
    "epochs": 65, "rate": 0.001, "schedule": "constant", "batch": PAPER_BATCH, "decay": 0.1,
    "dropout": 0, "residual": False, "damping": 0,
}  # fmt: skip


@dataclass(frozen=True)
class Batch:
    items: Tensor
    side: Tensor
    cells: Cells
    inputs: Tensor  # this and the rest: one per cell
    targets: Tensor
    keys: Tensor  # random int32s that belong to the (user, item) pair


class Autoencoder[Settings: AutoencoderSettings](GradientTrainer[Settings, Batch]):
    space: ClassVar[Space] = {
        "hidden": Range(low=64, high=800, log=True),
        "decay": Range(low=0.1, high=300, log=True),
        "dropout": Range(low=0, high=0.7),
        "rate": Range(low=0.0005, high=0.02, log=True),
    }

    def __init__(self, settings: Settings, problem: Problem) -> None:
        super().__init__(settings, problem)
        side = self.features(problem)
        self.side = torch.as_tensor(side, device=self.device)
        self.baseline = problem.baseline
        # Without the residual, the code of an item with no ratings is far from any that training saw.
        self.covered = (problem.item_counts > 0) | (side.any(axis=1) & settings.residual)
        self.prepared = list(self._prepare_batches(problem))

        hidden, steps = settings.hidden, len(self.prepared)
        encoder_decay, decoder_decay = (per_epoch / steps for per_epoch in self._decay_per_epoch(problem))
        bias_decay = BIAS_DECAY / steps * settings.residual
        self.encoder = self._weights("encoder", encoder_decay)
        self.decoder = self._weights("decoder", decoder_decay)
        self.user_bias = self.owned("user_bias", decay=bias_decay)
        self.side_encoder = self.shared("side_encoder", side.shape[1], hidden, spread=settings.spread)
        self.hidden_bias = self.shared("hidden_bias", hidden)
        self.item_bias = self.shared("item_bias", len(side), decay=bias_decay).requires_grad_(settings.residual)

    @classmethod
    def footprint(cls, settings: Settings, problem: Problem) -> int:
        return 24 * (len(problem.user_counts) * settings.hidden + len(problem.rating))  # two tables, two moments each

    @abstractmethod
    def features(self, problem: Problem) -> np.ndarray:
        """What goes in beside each item's ratings: float32, and equal on every worker."""

    def code(self, from_ratings: Tensor, side: Tensor) -> Tensor:
        hidden = (side @ self.side_encoder).float().add_(from_ratings).add_(self.hidden_bias).sigmoid_()
        return hidden - 0.5 if self.settings.residual else hidden

    def encode(self, batch: Batch) -> Tensor:
        from_own_users = Encode.apply(batch.cells, batch.inputs, self.encoder.value, self.encoder.receive)
        return self.code(SumOverWorkers.apply(from_own_users, self.group), batch.side)

    def loss(self, batch: Batch, epoch: int) -> Loss:
        of_items = self.encode(self.dropped_out(batch, epoch)), self.item_bias[batch.items]
        hidden, item_bias = (UsedByEachWorker.apply(part, self.group) for part in of_items)
        output = Decode.apply(batch.cells, hidden, item_bias, self.decoder.value, self.user_bias, self.decoder.receive)
        error = torch.nn.functional.mse_loss(output, batch.targets, reduction="sum")
        return Loss(error, error)

    def dropped_out(self, batch: Batch, epoch: int) -> Batch:
        share = self.settings.dropout
        if not share:
            return batch
        kept = batch.keys * self.odd(epoch) >= int((share - 0.5) * (1 << 32))
        return replace(batch, inputs=(batch.inputs * kept).div_(1 - share), cells=batch.cells.fetching(kept))

    def batches(self, epoch: int) -> list[Batch]:
        return self.shuffled(self.prepared, epoch)

    @torch.no_grad()
    def export(self) -> Factors:
        codes = self.side.new_empty(len(self.side), self.settings.hidden)
        unrated = torch.as_tensor(np.flatnonzero(self.item_counts == 0), device=self.device)
        codes[unrated] = self.code(codes.new_zeros(()), self.side[unrated])
        for batch in self.prepared:
            codes[batch.items] = self.encode(batch)
        decoder, user_bias, item_bias = map(on_host, (self.decoder.value, self.user_bias, self.item_bias))
        if self.settings.residual:
            user_bias += self.baseline.user
            item_bias += self.baseline.item + self.baseline.mean
        return Factors(decoder, user_bias, codes.cpu().numpy(), item_bias, self.covered)

    def _weights(self, name: str, decay: float) -> Streamed:
        value = self.normal(self.settings.spread, self.settings.hidden, owned=True).requires_grad_()
        self.parameters[name] = weights = Streamed(value, True, decay)
        return weights

    def _decay_per_epoch(self, problem: Problem) -> tuple[float, float]:
        """For the encoder and the decoder."""
        items = np.count_nonzero(problem.item_counts)
        if self.settings.decay is not None:
            return (self.settings.decay * items / PAPER_BATCH,) * 2
        # Summed errors grow with the ratings per user and item, and the best decay grows after them.
        users = self.group.total(np.count_nonzero(problem.user_counts))
        density = float(problem.item_counts.sum() / np.sqrt(float(users) * items) + 15) / 80
        # A user with one or two ratings has a decoder row that could fit any noise.
        return 330 * density**0.8, max(100 * density**0.4, 35 / density)

    def _prepare_batches(self, problem: Problem) -> Iterator[Batch]:
        """Items are dealt into batches once, so that no epoch spends time on indexing."""
        settings, counts = self.settings, problem.item_counts
        rated = np.flatnonzero(counts)
        rated = rated[np.argsort(hashing.salted(problem.item_keys[rated], self.seed, hashing.MODEL), kind="stable")]
        size = settings.batch or -(-len(rated) // settings.steps)
        places = np.zeros(len(counts), np.int32)
        places[rated] = np.arange(len(rated))
        batch_of = (places // size).astype(np.min_scalar_type(len(rated) // size))[problem.item]
        order, ends = np.argsort(batch_of, kind="stable"), np.cumsum(np.bincount(batch_of, minlength=len(rated)))
        typical = np.square(counts, dtype=float).sum() / counts.sum()
        damping = (((counts + 5) / (typical + 5)) ** -settings.damping).astype(np.float32)
        keys = Keys(problem.user_keys, problem.item_keys)
        for number, first in enumerate(range(0, len(rated), size)):
            items, own = rated[first : first + size], order[ends[number - 1] if number else 0 : ends[number]]
            ratings = Ratings(problem.user[own], problem.item[own], problem.rating[own])
            shape = len(items), len(problem.user_keys)
            cells = Cells.of(places[ratings.item] - first, ratings.user, shape, settings.hidden, self.device)
            baseline = self.baseline.predict(ratings.user, ratings.item) if settings.residual else 0
            per_cell = (
                ratings.rating * damping[ratings.item],
                ratings.rating - baseline,
                keys.of_pairs(ratings, self.seed, hashing.MODEL).view(np.int32),
            )
            index = torch.as_tensor(items, device=self.device)
            yield Batch(
                index, self.side[index], cells, *(torch.as_tensor(part, device=self.device) for part in per_cell)
            )
