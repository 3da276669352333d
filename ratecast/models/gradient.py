"""The step loop that gradient models share: Adam, its schedule, mixed precision, and seeded starting values."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from ratecast.config import Section
from ratecast.models.contract import Problem, State, Trainer
from ratecast.models.sparse import Parts

ADAM: dict[str, Any] = {"beta1": 0.9, "eps": 1e-8, "amsgrad": False, "maximize": False}
ADAM_BYTES = 16  # for each parameter: its value, its gradient and two moments
Schedule = Literal["constant", "cosine", "one_cycle"]


class GradientSettings(Section):
    epochs: int = Field(ge=1)
    rate: float = Field(gt=0)
    schedule: Schedule
    precision: Literal["auto", "float32", "bfloat16"] = "auto"  # of dense products; auto is bfloat16 on a GPU


class Loss(NamedTuple):
    """Both are sums over this worker's ratings."""

    objective: Tensor
    squared_error: Tensor


class Learned(ABC):
    """A tensor and the way that it follows its gradient. `owned` ones have a row per own user; others are shared."""

    def __init__(self, value: Tensor, owned: bool) -> None:
        self.value, self.owned = value, owned

    @abstractmethod
    def step(self, rate: float) -> None: ...

    def add_to(self, state: State, name: str) -> None:
        (state.owned if self.owned else state.shared)[name] = self.value.detach()


class Parameter(Learned):
    """By Adam."""

    beta2 = 0.999

    def __init__(self, value: Tensor, owned: bool, decay: float = 0) -> None:
        super().__init__(value, owned)
        self.decay = decay
        self.mean, self.square = torch.zeros_like(value), torch.zeros_like(value)
        self.steps = value.new_zeros(())

    def step(self, rate: float) -> None:
        if self.value.grad is not None:
            self.adam(self.value.detach(), self.value.grad, self.mean, self.square, rate)
        self.value.grad = None

    def add_to(self, state: State, name: str) -> None:
        super().add_to(state, name)
        (state.owned if self.owned else state.shared).update({f"{name}.mean": self.mean, f"{name}.square": self.square})
        state.shared[f"{name}.steps"] = self.steps

    def adam(self, value: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, rate: float) -> None:
        self.steps += 1
        self.move(value, gradient, mean, square, rate)

    def move(self, value: Tensor, gradient: Tensor, mean: Tensor, square: Tensor, rate: float) -> None:
        # The operator itself: the Adam class spends seconds importing the compiler, and its function counts a step.
        tensors = [value], [gradient], [mean], [square]
        torch._fused_adam_(*tensors, [], [self.steps], lr=rate, weight_decay=self.decay, beta2=self.beta2, **ADAM)


class Streamed(Parameter):
    """Rows of users, whose gradient is never held whole: each part is used while it is in cache."""

    def receive(self, gradient: Parts) -> None:
        self.gradient = gradient

    def step(self, rate: float) -> None:
        value = self.value.detach()
        self.steps += 1
        for users, gradient in self.gradient:
            self.move(value[users], gradient, self.mean[users], self.square[users], rate)


class Table(Parameter):
    """Embeddings. A step reads and changes only the rows that it took, and their moments, however many there are."""

    def __init__(self, value: Tensor, owned: bool, times: Tensor, l1: float, l2: float, boost: float) -> None:
        """A step adds `l1 |row| + l2 row²` to the loss, `times[row]` times, and multiplies the rate by `boost`."""
        super().__init__(value, owned)
        self.times, self.l1, self.l2, self.boost = times, l1, l2, boost

    def take(self, rows: Tensor) -> Tensor:
        """Once a step, with no row twice."""
        self.rows = rows.long()
        self.taken = self.value.index_select(0, self.rows).requires_grad_()
        return self.taken

    def step(self, rate: float) -> None:
        value, gradient, times = self.taken.detach(), self.taken.grad, self.times.index_select(0, self.rows)[:, None]
        assert gradient is not None
        if self.l1:
            gradient.addcmul_(value.sign(), times, value=self.l1)
        if self.l2:
            gradient.addcmul_(value, times, value=2 * self.l2)
        mean, square = self.mean.index_select(0, self.rows), self.square.index_select(0, self.rows)
        self.adam(value, gradient, mean, square, rate * self.boost)
        for table, changed in [(self.value, value), (self.mean, mean), (self.square, square)]:
            table.index_copy_(0, self.rows, changed)


class GradientTrainer[Settings: GradientSettings, Batch](Trainer[Settings]):
    def __init__(self, settings: Settings, problem: Problem) -> None:
        super().__init__(settings, problem)
        self.epochs, self.seed, self.shards = settings.epochs, problem.seed, problem.shards
        self.device = problem.group.device
        self.parameters: dict[str, Learned] = {}
        has_bfloat16 = self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self.mixed = settings.precision == "bfloat16" or (settings.precision == "auto" and has_bfloat16)

    @abstractmethod
    def batches(self, epoch: int) -> Iterable[Batch]:
        """Equally many on every worker."""

    @abstractmethod
    def loss(self, batch: Batch, epoch: int) -> Loss:
        """It runs under autocast, and must not wait for the device."""

    def owned(self, name: str, decay: float = 0) -> Tensor:
        """A new parameter with a zero for each own user."""
        return self.add(name, self.normal(0, owned=True), True, decay)

    def shared(self, name: str, *shape: int, spread: float = 0, decay: float = 0) -> Tensor:
        """A new parameter that every worker holds. The model must give it the same gradient on each."""
        return self.add(name, self.normal(spread, *shape), False, decay)

    def add(self, name: str, value: Tensor, owned: bool, decay: float) -> Tensor:
        self.parameters[name] = Parameter(value.to(self.device).requires_grad_(), owned, decay)
        return self.parameters[name].value

    def normal(self, spread: float, *shape: int, owned: bool = False) -> Tensor:
        """Starting values for the next parameter. With `owned`, `shape` is that of each own user's row."""

        def draw(stream: int, *size: int) -> Tensor:
            random = self.random(0, len(self.parameters), stream)
            return torch.from_numpy(random.standard_normal(size, np.float32)) * spread if spread else torch.zeros(size)

        if not owned:
            return draw(0, *shape).to(self.device)
        rows = [draw(shard + 1, users.stop - users.start, *shape) for shard, users in self.shards.items()]
        return torch.cat([torch.zeros(0, *shape), *rows]).to(self.device)

    def random(self, *purpose: int) -> np.random.Generator:
        """The same stream on every worker."""
        return np.random.default_rng([self.seed, *purpose])

    def shuffled(self, batches: list[Batch], epoch: int) -> list[Batch]:
        return [batches[at] for at in self.random(2, epoch).permutation(len(batches))]

    def odd(self, epoch: int) -> int:
        """Multiplying random int32 keys by a new odd number deals them new fates, on any worker and device."""
        return int(self.random(1, epoch).integers(1 << 31)) | 1

    def full_precision(self) -> torch.autocast:
        """For the parts of a loss that bfloat16 is too coarse for."""
        return torch.autocast(self.device.type, enabled=False)

    def epoch(self, index: int) -> Tensor:
        rate = self.settings.rate * scheduled(self.settings.schedule, index, self.epochs)
        total = torch.zeros((), dtype=torch.float64, device=self.device)
        for batch in self.batches(index):
            with torch.enable_grad(), torch.autocast(self.device.type, torch.bfloat16, self.mixed):
                loss = self.loss(batch, index)
            loss.objective.backward()
            for parameter in self.parameters.values():
                parameter.step(rate)
            total += loss.squared_error.detach()
        return total

    def state(self) -> State:
        state = State({}, {})
        for name, parameter in self.parameters.items():
            parameter.add_to(state, name)
        return state


def scheduled(schedule: Schedule, epoch: int, epochs: int) -> float:
    """An epoch's share of the full learning rate."""

    def falling(done: float) -> float:
        return (1 + math.cos(math.pi * done)) / 2

    if schedule == "one_cycle":  # up from a 25th during the first quarter, then down to nothing
        done = (epoch + 0.5) / epochs
        return 1 - 0.96 * falling(4 * done) if done < 0.25 else falling((done - 0.25) / 0.75)
    return falling(epoch / epochs) if schedule == "cosine" else 1


def on_host(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", copy=True).numpy()
