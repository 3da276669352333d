"""What each user has rated or seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ratecast.dataset.folder import Ratings
from ratecast.models.predictor import Scale


@dataclass(frozen=True)
class Rated:
    """Each user's items, in order."""

    starts: np.ndarray
    items: np.ndarray
    ratings: np.ndarray  # float16 on 1..5; NaN for an item that was only seen
    trained: np.ndarray  # whether the model was fitted on the rating

    @classmethod
    def merged(
        cls, users: int, ratings: Ratings, trained: np.ndarray, seen: tuple[np.ndarray, np.ndarray], scale: Scale
    ) -> Rated:
        """From ratings and seen pairs, each sorted by user and item, with no pair in both."""
        counts = np.bincount(ratings.user, minlength=users) + np.bincount(seen[0], minlength=users)
        columns = [ratings.item, halved(ratings.rating, scale), trained]
        if len(seen[0]):
            at = np.searchsorted(cell_keys(ratings.user, ratings.item), cell_keys(*seen))
            columns = [np.insert(columns[0], at, seen[1]), np.insert(columns[1], at, np.nan), np.insert(trained, at, 0)]
        return cls(np.append(0, np.cumsum(counts)), *columns)

    def counts(self, users: np.ndarray) -> np.ndarray:
        return np.where(users >= 0, self.starts[users + 1] - self.starts[users], 0)

    def cells(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These users' cells, as positions in `users` and in the arrays. Index -1 has none."""
        counts = self.counts(users)
        rows = np.repeat(np.arange(len(users)), counts)
        return rows, np.arange(len(rows)) + np.repeat(self.starts[users] - np.cumsum(counts) + counts, counts)

    def of(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These users' cells, as positions in `users` and items."""
        rows, at = self.cells(users)
        return rows, self.items[at]

    def find(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Each pair's position in the arrays, or -1. A binary search within each user's items, for all at once."""
        low, end = self.starts[user], np.where(user >= 0, self.starts[user + 1], 0)
        high = end.copy()
        while len(searching := np.flatnonzero(low < high)):
            middle = (low[searching] + high[searching]) // 2
            below = self.items[middle] < item[searching]
            low[searching[below]], high[searching[~below]] = middle[below] + 1, middle[~below]
        return np.where((low < end) & (self.items.take(low, mode="clip") == item), low, -1)

    def was_trained_on(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        at = self.find(user, item)
        return (at >= 0) & self.trained[at]

    @cached_property
    def trained_counts(self) -> np.ndarray:
        """Of each user."""
        return np.diff(self.starts) - np.diff(np.searchsorted(np.flatnonzero(~self.trained), self.starts))

    @cached_property
    def by_activity(self) -> tuple[np.ndarray, np.ndarray]:
        """The users with trained ratings, fewest first, and how many they have."""
        users = np.flatnonzero(self.trained_counts)
        users = users[np.argsort(self.trained_counts[users], kind="stable")]
        return users, self.trained_counts[users]


def cell_keys(user: np.ndarray, item: np.ndarray) -> np.ndarray:
    """One number for each pair, in the order of users and then items."""
    return user.astype(np.int64) << 32 | item


def halved(ratings: np.ndarray, scale: Scale) -> np.ndarray:
    """As `Rated` keeps them. A held-out rating may lie far off the scale."""
    return scale.inward(ratings.astype(np.float32, copy=False)).clip(-100, 100).astype(np.float16)
