"""The scorer of `sar`: a user's ratings, weighted by their items' similarity to the one asked about."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ratecast.models.scorer import Scorer

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_CELLS = 1 << 20  # of histories and neighbours, gathered at a time


@dataclass(frozen=True)
class Neighbours(Scorer):
    """`user bias + item bias + user gain x Σ similarity x affinity`, over the item's neighbours that the user rated.

    With a `damping`, the sum is divided by `damping + Σ similarity`.
    """

    user_counts: np.ndarray
    user_items: np.ndarray  # this and the next: each user's `user_counts` values, end to end
    user_affinity: np.ndarray
    user_gain: np.ndarray
    user_bias: np.ndarray
    item_counts: np.ndarray
    neighbours: np.ndarray  # this and the next: each item's `item_counts` values, end to end
    similarity: np.ndarray
    item_bias: np.ndarray
    item_covered: np.ndarray
    damping: np.ndarray  # one number, or none

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        sums = np.empty(len(user), np.complex64)
        for rows in blocks(self.user_counts[user] + self.item_counts[item], BLOCK_CELLS):
            sums[rows] = self.histories[user[rows]].multiply(self.similar[item[rows]]).sum(axis=1)
        return self._scores(sums, user, item)

    def ranker(self, items: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        similar = self.similar[items].T.tocsr().astype(np.complex64)
        return lambda users: self._scores((self.histories[users] @ similar).toarray(), users[:, None], items)

    @cached_property
    def histories(self) -> csr_array:
        """Users x items. The imaginary part is 1, so that one product sums the similarities too."""
        return matrix(self.user_counts, self.user_items, self.user_affinity + np.complex64(1j), len(self.item_bias))

    @cached_property
    def similar(self) -> csr_array:
        """Items x their neighbours."""
        return matrix(self.item_counts, self.neighbours, self.similarity, len(self.item_bias))

    def _scores(self, sums: np.ndarray, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        weighted = sums.real / (sums.imag + self.damping) if len(self.damping) else sums.real
        return self.user_bias[user] + self.item_bias[item] + self.user_gain[user] * weighted


def matrix(counts: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int) -> csr_array:
    from scipy.sparse import csr_array

    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32 if len(columns) < 1 << 31 else np.int64)
    return csr_array((values, columns, starts), shape=(len(counts), width))


def blocks(costs: np.ndarray, most: int) -> list[slice]:
    """Runs of rows that cost about `most` together."""
    starts = np.flatnonzero(np.diff(np.cumsum(costs) // most, prepend=-1)).tolist()
    return [slice(*ends) for ends in zip(starts, [*starts[1:], len(costs)], strict=False)]
