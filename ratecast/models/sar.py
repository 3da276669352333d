"""`sar`: items are similar when the same users rated them, and a user's ratings are spread to similar items."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch
from pydantic import Field

from ratecast.ahead import ahead
from ratecast.config import Section
from ratecast.config.space import Range, Space
from ratecast.dataset import hashing
from ratecast.dataset.folder import Ratings
from ratecast.dataset.splits import Keys
from ratecast.models.contract import Problem, State, Trainer
from ratecast.models.neighbours import Neighbours, blocks, matrix

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_CELLS = 1 << 21  # of a product, held at a time: this sets the memory


class SarSettings(Section):
    neighbours: int = Field(200, ge=1)  # kept for each item, which is its own nearest
    history: int = Field(500, ge=2)  # about the most ratings of one user that count towards similarities
    shrinkage: float = Field(0, ge=0)  # added to the size of each union
    residual: bool = True  # compare and average what the `bias` model leaves, instead of summing ratings
    damping: float = Field(0.2, gt=0)  # of that average: the similarity of one more neighbour, which leaves nothing


class Sar(Trainer[SarSettings]):
    presets: ClassVar[dict[str, Section]] = {
        "default": SarSettings(),
        "paper": SarSettings(neighbours=1000, history=1000, shrinkage=0, residual=False),
    }
    space: ClassVar[Space] = {
        "neighbours": Range(low=20, high=1000, log=True),
        "shrinkage": Range(low=1, high=1000, log=True),
        "damping": Range(low=0.005, high=1, log=True),
    }
    epochs = 0  # it counts once

    def __init__(self, settings: SarSettings, problem: Problem) -> None:
        super().__init__(settings, problem)
        self.baseline, self.items, self.affinity = problem.baseline, problem.item, problem.rating
        if settings.residual:
            self.affinity = problem.rating - self.baseline.predict(problem.user, problem.item)
        self.similar = self._similarities(self._counted(problem))
        if not settings.residual:
            # Scaling sums each user's items' similarities: only mutual ones, lest a best-seller reach every item.
            self.similar = self.similar.minimum(self.similar.T.tocsr())

    def epoch(self, index: int) -> torch.Tensor:
        raise AssertionError("sar has no epochs")

    def state(self) -> State:
        return State({}, {})

    def export(self) -> Neighbours:
        if self.settings.residual:
            gain, user_bias = np.ones_like(self.baseline.user), self.baseline.user
            item_bias, damping = self.baseline.item + np.float32(self.baseline.mean), [self.settings.damping]
        else:
            (gain, user_bias), item_bias, damping = self._onto_scale(), np.zeros_like(self.baseline.item), []
        users = self.user_counts, self.items, self.affinity, gain, user_bias
        items = np.diff(self.similar.indptr), self.similar.indices, self.similar.data, item_bias
        return Neighbours(*users, *items, self.item_counts > 0, np.array(damping, np.float32))

    def _counted(self, problem: Problem) -> csr_array:
        """Users x items: residuals or ones. A long history is sampled, for its cost is its length squared."""
        ratings = Ratings(problem.user, problem.item, problem.rating)
        keys = Keys(problem.user_keys, problem.item_keys).of_pairs(ratings, problem.seed, hashing.MODEL)
        kept = keys < (self.settings.history / self.user_counts.clip(1) * 2.0**32)[problem.user]
        values = self.affinity[kept] if self.settings.residual else np.ones(kept.sum(), np.float32)
        counts = np.bincount(problem.user[kept], minlength=len(self.user_counts))
        return matrix(counts, problem.item[kept], values, len(self.item_counts))

    def _similarities(self, counted: csr_array) -> csr_array:
        """`a·b / (a·a + b·b - a·b)` for items' columns: Jaccard's index where they hold ones."""
        from scipy.sparse import vstack

        group, by_item, items = self.group, counted.T.tocsr(), counted.shape[1]
        sizes = group.total(np.bincount(counted.indices, np.square(counted.data), items).astype(np.float32))
        lengths = np.diff(counted.indptr)
        pairs = group.total(np.bincount(counted.indices, np.repeat(lengths, lengths), items).astype(float))

        def nearest(block: tuple[slice, list[csr_array]]) -> csr_array:
            rows, (first, *others) = block
            shared = sum(others, first)
            shared.data.clip(0, out=shared.data)
            shared.eliminate_zeros()
            union = np.repeat(sizes[rows], np.diff(shared.indptr)) + sizes[shared.indices] - shared.data
            shared.data /= union + self.settings.shrinkage
            return strongest(shared, self.settings.neighbours)

        # On threads, since SciPy's products use one. The workers meet in this one, and so in the same order.
        products = ahead(lambda rows: by_item[rows] @ counted, blocks(pairs.clip(max=items), BLOCK_CELLS))
        gathered = ((rows, group.gather(product.result())) for rows, product in products)
        return vstack([part.result() for _, part in ahead(nearest, gathered)], format="csr")

    def _onto_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """Each user's gain and bias: 1 is their weakest item had they rated all 1, and 5 their strongest had all 5."""
        rated = matrix(self.user_counts, self.items, np.ones_like(self.affinity), len(self.item_counts))
        spread = self.similar[np.flatnonzero(self.item_counts)].T.tocsr()
        low, high = np.zeros((2, len(self.user_counts)), np.float32)
        for rows in blocks((rated @ np.diff(spread.indptr)).clip(max=spread.shape[1]), BLOCK_CELLS):
            weights = rated[rows] @ spread
            low[rows], high[rows] = weights.min(axis=1).toarray(), 5 * weights.max(axis=1).toarray()
        gain = 4 / np.maximum(high - low, 1e-6)
        return gain, 1 - gain * low


def strongest(block: csr_array, most: int) -> csr_array:
    """Each row's `most` largest values, all positive and float32. Ties go to the later column."""
    lengths = np.diff(block.indptr)
    # A positive float's bits sort as it does.
    keys = block.data.view(np.int32).astype(np.int64) << 32 | block.indices
    for row in np.flatnonzero(lengths > most):
        own = slice(*block.indptr[row : row + 2])
        block.data[own][keys[own] < np.partition(keys[own], -most)[-most]] = 0
    block.eliminate_zeros()
    return block.sorted_indices()
