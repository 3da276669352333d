"""A prepared dataset read back as ratings, to be scored, or prepared again with other items, facts or test rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from ratecast.dataset.folder import Dataset
from ratecast.etl.ratings import RatingsSource
from ratecast.etl.reading.parts import Divisible
from ratecast.etl.reading.table import Rows, Table
from ratecast.etl.times import Clock

NAMES = ["user", "item", "rating", "time"]


class PreparedRatings(Divisible):
    form = "a prepared dataset"

    def __init__(self, dataset: Dataset, held: bool | None, shards: range) -> None:
        """`held` chooses the test rows or the others; None, the interactions without a rating."""
        self.dataset, self.held, self.shards = dataset, held, shards
        self.name, self.names, self.head = str(dataset.generation.folder.parent), NAMES, []

    def batches(self, columns: list[int]) -> Iterator[Rows]:
        shards, first_users = self.shards, self.dataset.first_users
        users, items = (
            side["id"].combine_chunks() for side in (self.dataset.users(shards, "id"), self.dataset.items("id"))
        )
        first = 1 + sum(self.dataset.manifest["shards"]["ratings"][: shards.start])
        for shard in shards:
            user, item, *rest = self._cells(range(shard, shard + 1))
            cells = [users.take(user + first_users[shard] - first_users[shards.start]), items.take(item)]
            cells += [pa.array(own, from_pandas=True) for own in rest]
            yield Rows([cells[at] for at in columns], np.arange(first, first + len(user)))
            first += self.dataset.manifest["shards"]["ratings"][shard]

    def _cells(self, shard: range) -> tuple[np.ndarray, ...]:
        if self.held is None:
            return self.dataset.seen(shard)
        own = self.dataset.ratings(shard, "time", "held")
        assert own.time is not None
        return tuple(cells[own.held == self.held] for cells in (own.user, own.item, own.rating, own.time))

    def divide(self) -> list[Table]:
        sizes = self.dataset.manifest["shards"]["users"]
        return [PreparedRatings(self.dataset, self.held, range(at, at + 1)) for at in self.shards if sizes[at]]


def prepared_ratings(
    dataset: Dataset, keep_test_rows: bool = True, unrated: float | None = None
) -> list[RatingsSource]:
    """Without `keep_test_rows`, the dataset's own test rows become ordinary ratings."""
    roles = {name: at for at, name in enumerate(NAMES)}
    kinds = (False, True) if dataset.manifest["summary"]["held"] else (False,)
    tables = [PreparedRatings(dataset, held, range(len(dataset.first_users) - 1)) for held in kinds]
    return [RatingsSource(table, roles, Clock(), bool(table.held) and keep_test_rows, unrated) for table in tables]


def prepared_seen(dataset: Dataset) -> list[RatingsSource]:
    table = PreparedRatings(dataset, None, range(len(dataset.first_users) - 1))
    source = RatingsSource(table, {"user": 0, "item": 1}, Clock(), False, 0)
    return [source] if dataset.manifest["counts"]["seen"] else []
