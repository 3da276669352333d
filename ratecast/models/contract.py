"""What the training driver gives a model, and what it needs back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch

from ratecast.config import Section
from ratecast.config.space import Space
from ratecast.models.factors import Factors, Offsets
from ratecast.models.narrowing import narrowed
from ratecast.models.scorer import Scorer
from ratecast.parallel.group import Group

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Problem:
    """One worker's part of a fit: its own users' training ratings, and every item.

    Users are numbered from 0 within the worker, and ratings are sorted by user, then item. A worker may have no
    users, and a user or an item may have no ratings.
    """

    user: np.ndarray  # int32, one per rating
    item: np.ndarray  # int32
    rating: np.ndarray  # float32, mapped onto 1..5
    user_keys: np.ndarray  # int64 hashes of the ids: see dataset.hashing
    item_keys: np.ndarray
    user_counts: np.ndarray  # int64 ratings of each own user
    item_counts: np.ndarray  # int64 ratings of each item, over all workers
    shards: dict[int, slice]  # each virtual shard that this worker owns, and its users
    attributes: np.ndarray  # float32, items x attributes (perhaps none): multi-hot, or standardised numbers
    lsi: np.ndarray  # float32, items x topics (perhaps none), strongest topic first
    facts: Callable[[], csr_array]  # reads items x fact tokens (perhaps none), with a float32 1 for each fact
    user_attributes: np.ndarray  # float32, own users x attributes (perhaps none), coded as the items' are
    baseline: Offsets  # the `bias` model, fitted on these ratings
    seed: int
    group: Group


@dataclass(frozen=True)
class State:
    """The live tensors that training changes. A checkpoint saves them, and restores them in place."""

    owned: dict[str, torch.Tensor]  # one row per own user
    shared: dict[str, torch.Tensor]  # equal on every worker


class Trainer[Settings: Section](ABC):
    """A model in training. Its randomness depends on the seed, the epoch and the virtual shard alone."""

    presets: ClassVar[dict[str, Section]]  # "default" and any others
    space: ClassVar[Space]  # what a search varies, by the names of the settings; it suits every preset
    first_rung: ClassVar[int] = 3  # ninths of the epochs after which its error foretells the last: 1, 3, or 9 for never
    uses: ClassVar[frozenset[str]] = frozenset()  # which it reads of "attributes", "facts" and "user_attributes"
    epochs: int  # an epoch that finds it converged may lower this, equally on every worker

    def __init__(self, settings: Settings, problem: Problem) -> None:
        self.settings, self.group = settings, problem.group
        self.user_counts, self.item_counts = problem.user_counts, problem.item_counts

    @classmethod
    def footprint(cls, settings: Settings, problem: Problem) -> int:
        """Bytes that this worker is certain to hold at once on its device. Too many are refused before any is taken."""
        return 0

    @abstractmethod
    def epoch(self, index: int) -> torch.Tensor:
        """Run epoch `index`, counted from 0. Return this worker's summed squared training error, on the device."""

    @abstractmethod
    def state(self) -> State:
        """Everything that later epochs depend on, complete from construction on."""

    @abstractmethod
    def export(self) -> Scorer:
        """The model as it stands, for this worker's users and all items. Leaves the state as it is."""

    def finish(self, scorer: Scorer) -> Scorer:
        """The last export, made ready to store. For work that is too slow to do after every epoch."""
        if isinstance(scorer, Factors):
            return narrowed(scorer, self.user_counts, self.item_counts, self.group)
        return scorer
