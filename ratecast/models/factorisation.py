"""What `svd`, `svdpp`, `dotbias` and `graphrec` share: every user's and item's vector, fitted to ratings by gradients.

An epoch has a fixed number of steps. Each takes a random share of the ratings through the sparse products, and
changes every row, so an epoch's cost grows with the ratings, users and items and no faster.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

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
from ratecast.models.gradient import ADAM_BYTES, GradientSettings, GradientTrainer, Loss, Schedule, on_host
from ratecast.models.optimisers import Decoupled, Descent, Penalised
from ratecast.models.sparse import Cells, Decode
from ratecast.parallel.autograd import UsedByEachWorker


class FactorisationSettings(GradientSettings):
    epochs: int = Field(20, ge=1)
    rate: float = Field(0.02, gt=0)
    schedule: Schedule = "cosine"
    optimiser: Literal["adam", "sgd", "adamw"] = "adam"
    steps: int = Field(4, ge=1, le=1024)  # per epoch
    factors: int = Field(64, ge=1, le=4096)
    spread: float = Field(0.02, gt=0)  # of the starting vectors
    decay: float = Field(0.05, ge=0)  # a row's L2 penalty for each of its ratings
    prior: float = Field(6, ge=0)  # and this much more, however few they are
    residual: bool = True  # learn what the `bias` model leaves


class Rows(NamedTuple):
    """In the order that `Factors` takes them. The items' are equal on every worker."""

    user_vectors: Tensor
    user_bias: Tensor
    item_vectors: Tensor
    item_bias: Tensor


@dataclass(frozen=True)
class Batch:
    cells: Cells
    ratings: Tensor


class Factorisation[Settings: FactorisationSettings](GradientTrainer[Settings, Batch]):
    space: ClassVar[Space] = {
        "factors": Range(low=8, high=256, log=True),
        "decay": Range(low=0.005, high=0.2, log=True),
        "prior": Range(low=0, high=30),
        "rate": Range(low=0.002, high=0.05, log=True),
    }
    first_rung = 9  # a strong penalty starts worst and may end best

    def __init__(self, settings: Settings, problem: Problem) -> None:
        super().__init__(settings, problem)
        self.baseline, self.covered = problem.baseline, problem.item_counts > 0
        self.prepared = list(self._prepare_batches(problem))
        self.user_start, self.item_start = (self.tensor(side) for side in self.starting_biases())

    @classmethod
    def footprint(cls, settings: Settings, problem: Problem) -> int:
        rows = len(problem.user_counts) + len(problem.item_counts)
        per_row = settings.factors * (8 if settings.optimiser == "sgd" else ADAM_BYTES) + 4 * settings.steps
        return rows * per_row + 16 * len(problem.rating)

    @abstractmethod
    def rows(self) -> Rows:
        """From the parameters as they stand, without the starting biases."""

    def starting_biases(self) -> tuple[np.ndarray, np.ndarray]:
        """Of users and items: the `bias` model, or the mean alone."""
        residual = self.settings.residual
        return self.baseline.user * residual, self.baseline.item * residual + self.baseline.mean

    def link(self, scores: Tensor) -> Tensor:
        """From products and biases to ratings."""
        return scores

    def loss(self, batch: Batch, epoch: int) -> Loss:
        return self.error(batch, self.rows())

    def error(self, batch: Batch, rows: Rows) -> Loss:
        users, user_bias, items, item_bias = self._started(rows)
        items, item_bias = (UsedByEachWorker.apply(part, self.group) for part in (items, item_bias))
        scores = Decode.apply(batch.cells, items, item_bias, users, user_bias, None)
        squared = torch.nn.functional.mse_loss(self.link(scores), batch.ratings, reduction="sum")
        return Loss(squared / 2, squared)

    def batches(self, epoch: int) -> list[Batch]:
        return self.shuffled(self.prepared, epoch)

    @torch.no_grad()
    def export(self) -> Factors:
        users, user_bias, items, item_bias = map(on_host, self._started(self.rows()))
        return Factors(users, user_bias, items, item_bias, self.covered)

    def table(self, name: str, owned: bool, ratings: np.ndarray, penalty: np.ndarray, *width: int) -> Tensor:
        """A new parameter: a vector per row, or a number. In an epoch `ratings` move each row against its `penalty`."""
        settings = self.settings
        shape = width if owned else (len(ratings), *width)
        value = self.normal(settings.spread if width else 0, *shape, owned=owned).requires_grad_()
        moves, pulls = (self.tensor(part / settings.steps).view(-1, *[1] * len(width)) for part in (ratings, penalty))
        if settings.optimiser == "sgd":
            self.parameters[name] = Descent(value, owned, pulls, moves)
        elif settings.optimiser == "adam":
            self.parameters[name] = Penalised(value, owned, pulls)
        else:
            self.parameters[name] = Decoupled(
                value, owned, settings.decay, moves, self.item_counts.sum() / settings.steps
            )
        return value

    def cells(self, user: np.ndarray, item: np.ndarray) -> Cells:
        shape = len(self.item_counts), len(self.user_counts)
        return Cells.of(item, user, shape, self.settings.factors, self.device)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def _started(self, rows: Rows) -> Rows:
        return rows._replace(user_bias=rows.user_bias + self.user_start, item_bias=rows.item_bias + self.item_start)

    def _prepare_batches(self, problem: Problem) -> Iterator[Batch]:
        """A rating's ids decide its batch, on any number of workers."""
        steps, ratings = self.settings.steps, Ratings(problem.user, problem.item, problem.rating)
        keys = Keys(problem.user_keys, problem.item_keys).of_pairs(ratings, self.seed, hashing.MODEL)
        batch_of = (keys % steps).astype(np.min_scalar_type(steps))
        ends = np.cumsum(np.bincount(batch_of, minlength=steps))
        for own in np.split(np.argsort(batch_of, kind="stable"), ends[:-1]):
            yield Batch(self.cells(problem.user[own], problem.item[own]), self.tensor(problem.rating[own]))
