"""`fencf`: a user's and an item's embeddings, a residual block that extracts features, and a perceptron."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from ratecast.config import Section
from ratecast.config.space import Choice, Range, Space
from ratecast.models.contract import Problem, State
from ratecast.models.convolution import PooledRelu, pooling_matrix
from ratecast.models.dealing import Batch, deal
from ratecast.models.gradient import GradientSettings, GradientTrainer, Loss, Schedule, Table, on_host
from ratecast.models.network import Network
from ratecast.parallel.autograd import SumOverWorkers, UsedByEachWorker

SPREAD = 0.03  # of the starting embeddings
NORM_EPSILON, NORM_MOMENTUM = 1e-3, 0.1
MASK_BITS = 10  # dropout picks one of 1,024 masks for each rating, which is far cheaper than drawing one
L1_SHARE = {"l1": 1, "l2": 0, "l1l2": 0.5}
PERCEPTRON = ("layer1", "layer2", "layer3", "layer4")
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "softmax": partial(torch.softmax, dim=1),
    "relu": torch.relu,
    "tanh": torch.tanh,
    "selu": torch.selu,
    "elu": functional.elu,
}
LOSSES: dict[str, Callable[..., Tensor]] = {
    "huber": functional.huber_loss,
    "mae": functional.l1_loss,
    "mse": functional.mse_loss,
}


class FencfSettings(GradientSettings):
    epochs: int = Field(12, ge=1)
    rate: float = Field(0.001, gt=0)
    schedule: Schedule = "cosine"
    batch: int | None = Field(None, ge=1)  # ratings per step, over all workers; None follows the data
    embedding: int = Field(32, ge=1, le=1024)
    regulariser: Literal["l1", "l2", "l1l2"] = "l2"
    l1: float = Field(0.003, ge=0)
    l2: float = Field(0.03, ge=0)
    prior: float = Field(250, ge=0)  # an embedding is penalised once for each of its ratings, and this many times more
    filters: int = Field(8, ge=1, le=1024)
    kernel: int = Field(24, ge=1, le=1024)
    convolution: Literal["linear", "relu"] = "linear"
    squeeze: int = Field(8, ge=1, le=4096)  # the residual block's first dense layer
    activation: Literal["sigmoid", "softmax", "relu", "tanh", "selu", "elu"] = "relu"  # of its second
    layer1: int = Field(32, ge=1, le=4096)
    layer2: int = Field(16, ge=1, le=4096)
    layer3: int = Field(16, ge=1, le=4096)
    layer4: int = Field(16, ge=1, le=4096)
    loss: Literal["huber", "mae", "mse"] = "mse"
    decay: float = Field(0.0003, ge=0)  # of the network's weights, per rating
    dropout: float = Field(0.7, ge=0, lt=1)  # of the embeddings, on their way into the network
    embedding_boost: float = Field(10, gt=0)  # the embeddings' learning rate, in multiples of `rate`
    residual: bool = True  # add the `bias` model's prediction to the output
    product: bool = True  # add the embeddings' dot product to the output


PAPER = FencfSettings(
    embedding=40, regulariser="l1", filters=108, kernel=24, squeeze=14, activation="selu",
    layer1=60, layer2=216, layer3=258, layer4=210, loss="mae", rate=0.000495,
    epochs=10, schedule="constant", batch=1024, l1=0.01, l2=0.01,  # the paper gives none of these
    prior=0, decay=0, dropout=0, embedding_boost=1, residual=False, product=False,  # and has none of these
)  # fmt: skip


class Fencf(GradientTrainer[FencfSettings, Batch]):
    presets: ClassVar[dict[str, Section]] = {"default": FencfSettings(), "paper": PAPER}
    space: ClassVar[Space] = {
        "embedding": Range(low=10, high=100),
        "regulariser": Choice(choices=list(L1_SHARE)),
        **{name: Range(low=4, high=258) for name in ("filters", "kernel", "squeeze")},
        "activation": Choice(choices=list(ACTIVATIONS)),
        **{name: Range(low=4, high=258) for name in PERCEPTRON},
        "loss": Choice(choices=list(LOSSES)),
        "rate": Range(low=1e-6, high=1e-3, log=True),
    }
    first_rung = 1

    def __init__(self, settings: FencfSettings, problem: Problem) -> None:
        super().__init__(settings, problem)
        self.baseline, ratings, width = problem.baseline, int(self.item_counts.sum()), 2 * settings.embedding
        size = settings.batch or min(max(ratings // 100, 256), 65_536)
        self.prepared = list(deal(problem, -(-ratings // size)))
        self.users = self._embeddings("users", self.user_counts, [batch.users for batch in self.prepared])
        self.items = self._embeddings("items", self.item_counts, [batch.items for batch in self.prepared])

        # One flat parameter, so that a step makes one call of Adam and one sum for all the layers.
        first = dict(self._first_weights())
        self.shapes = {name: weights.shape for name, weights in first.items()}
        flat = torch.from_numpy(np.concatenate([weights.ravel() for weights in first.values()])).float()
        self.network = self.add("network", flat, owned=False, decay=settings.decay * ratings / len(self.prepared))
        self.moments = torch.zeros(2, settings.filters, device=self.device)  # running mean and variance
        self.pooling = pooling_matrix(width, settings.kernel).to(self.device)
        kept = self.random(4).random((1 << MASK_BITS, width)) >= settings.dropout
        self.masks = torch.as_tensor(kept / (1 - settings.dropout), dtype=torch.float32, device=self.device)

    @classmethod
    def footprint(cls, settings: FencfSettings, problem: Problem) -> int:
        rows = len(problem.user_counts) + len(problem.item_counts)
        return 12 * rows * settings.embedding + 20 * len(problem.rating)  # each embedding has two moments

    def batches(self, epoch: int) -> list[Batch]:
        return self.shuffled(self.prepared, epoch)

    def loss(self, batch: Batch, epoch: int) -> Loss:
        settings, weights = self.settings, self.weights(UsedByEachWorker.apply(self.network, self.group))
        # With int32 indices, torch sums these gradients three times more slowly.
        user = self.users.take(batch.users).index_select(0, batch.user_at.long())
        item = UsedByEachWorker.apply(self.items.take(batch.items), self.group).index_select(0, batch.item_at.long())
        z = torch.cat([user, item], dim=1)
        if settings.dropout:
            z = z * self.masks.index_select(
                0, (batch.keys * self.odd(epoch) >> (32 - MASK_BITS)) + len(self.masks) // 2
            )
        with self.full_precision():
            x = z + self.extracted(z, weights, batch.size)
        for name in PERCEPTRON:
            x = dense(name, x, weights).relu_()
        with self.full_precision():  # bfloat16 has steps of 0.03 near a rating of 5
            output = x.float() @ weights["output.weight"][:, 0] + weights["output.bias"]
            if settings.product:
                output = output + (user * item).sum(1)
            output = (output + batch.offsets if settings.residual else output).relu()
            squared = (output.detach() - batch.ratings).square().sum()
            return Loss(LOSSES[settings.loss](output, batch.ratings, reduction="sum"), squared)

    def extracted(self, z: Tensor, weights: dict[str, Tensor], size: int) -> Tensor:
        """Convolution, pooling, normalisation over every worker's part of the batch, and two dense layers."""
        if self.settings.convolution == "relu":
            pooled = PooledRelu.apply(z, weights["convolution.weight"], weights["convolution.bias"])
        else:
            # No bias, which normalising would cancel. Transposed, for BLAS is slow on rows as short as a few filters.
            pooled = functional.linear(z, weights["convolution.weight"].T @ self.pooling.T)
        sums = SumOverWorkers.apply(torch.stack([pooled.sum(0), (pooled * pooled).sum(0)]), self.group)
        mean, square = UsedByEachWorker.apply(sums, self.group) / size
        variance = (square - mean * mean).relu()
        self.moments.lerp_(torch.stack([mean, variance]).detach(), NORM_MOMENTUM)
        squeezed = dense("squeeze", pooled, normalising(weights, mean, variance)).relu_()
        return ACTIVATIONS[self.settings.activation](dense("expand", squeezed, weights))

    def weights(self, flat: Tensor) -> dict[str, Tensor]:
        parts = flat.split([math.prod(shape) for shape in self.shapes.values()])
        return {name: part.view(shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}

    def state(self) -> State:
        state = super().state()
        state.shared["moments"] = self.moments
        return state

    @torch.no_grad()
    def export(self) -> Network:
        settings, weights = self.settings, self.weights(self.network)
        weights |= normalising(weights, *self.moments)
        del weights["norm.weight"], weights["norm.bias"]
        if settings.convolution == "linear":
            weights["squeeze.weight"] = self.pooling @ weights.pop("convolution.weight") @ weights["squeeze.weight"]
        layers = {name: on_host(tensor) for name, tensor in weights.items()}
        user_bias = self.baseline.user * settings.residual
        item_bias = (self.baseline.item + self.baseline.mean) * settings.residual
        sides = on_host(self.users.value), user_bias, on_host(self.items.value), item_bias
        return Network(*sides, self.item_counts > 0, layers, settings.activation, settings.product)

    def _embeddings(self, name: str, counts: np.ndarray, batches: list[Tensor]) -> Table:
        """An epoch's penalty on a row is spread over the steps that touch it."""
        settings, steps = self.settings, np.zeros(len(counts))
        for rows in batches:
            steps[rows.cpu().numpy()] += 1
        times = torch.as_tensor((counts + settings.prior) / steps.clip(1), dtype=torch.float32, device=self.device)
        l1, l2 = settings.l1 * L1_SHARE[settings.regulariser], settings.l2 * (1 - L1_SHARE[settings.regulariser])
        owned = name == "users"
        value = self.normal(SPREAD, *([] if owned else [len(counts)]), settings.embedding, owned=owned)
        self.parameters[name] = table = Table(value, owned, times, l1, l2, settings.embedding_boost)
        return table

    def _first_weights(self) -> Iterator[tuple[str, np.ndarray]]:
        settings, random, width = self.settings, self.random(5), 2 * self.settings.embedding
        sizes = [width, *(getattr(settings, name) for name in PERCEPTRON)]
        layers = [  # inputs, outputs and gain. The block starts near the identity, and the output near its bias
            ("convolution", settings.kernel, settings.filters, 1),
            ("squeeze", settings.filters, settings.squeeze, 1),
            ("expand", settings.squeeze, width, 0.1),
            *((name, *shape, 1) for name, shape in zip(PERCEPTRON, pairwise(sizes), strict=True)),
            ("output", settings.layer4, 1, 0.1),
        ]
        for name, inputs, outputs, gain in layers:
            # Units come in opposite pairs, so that no ReLU layer, however narrow, starts dead.
            half = random.normal(0, gain * math.sqrt(2 / inputs), (inputs, -(-outputs // 2)))
            yield f"{name}.weight", np.hstack([half, -half])[:, :outputs]
            if name != "convolution" or settings.convolution == "relu":
                starts_at_mean = name == "output" and not settings.residual  # or the last ReLU dies
                yield f"{name}.bias", np.full(outputs, self.baseline.mean * starts_at_mean)
        yield "norm.weight", np.ones(settings.filters)
        yield "norm.bias", np.zeros(settings.filters)


def dense(name: str, x: Tensor, weights: dict[str, Tensor]) -> Tensor:
    return torch.addmm(weights[f"{name}.bias"], x, weights[f"{name}.weight"])


def normalising(weights: dict[str, Tensor], mean: Tensor, variance: Tensor) -> dict[str, Tensor]:
    """The `squeeze` layer with batch normalisation folded into it, which saves several passes over the batch."""
    scale = weights["norm.weight"] * torch.rsqrt(variance + NORM_EPSILON)
    weight, shift = weights["squeeze.weight"], weights["norm.bias"] - mean * scale
    return {"squeeze.weight": scale[:, None] * weight, "squeeze.bias": shift @ weight + weights["squeeze.bias"]}
