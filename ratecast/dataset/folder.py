"""A prepared dataset, as the engines write it and the workers read it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.errors import InputError
from ratecast.storage.formats import read_table
from ratecast.storage.location import Location
from ratecast.storage.store import Generation, Store

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RATINGS, SEEN, USERS, ITEMS, REJECTED = "ratings", "seen", "users", "items", "rejected"  # folders of Parquet files
LSI, CATALOGUE, FACTS, USER_TABLE = "lsi.parquet", "catalogue.parquet", "facts.parquet", "user-table.parquet"


@dataclass(frozen=True)
class Ratings:
    """Sorted by user, then item. Users are numbered from the first of the shards that were read."""

    user: np.ndarray
    item: np.ndarray
    rating: np.ndarray
    time: np.ndarray | None = None
    held: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.user)

    def where(self, mask: np.ndarray) -> Ratings:
        return Ratings(self.user[mask], self.item[mask], self.rating[mask])


class Dataset:
    def __init__(self, generation: Generation) -> None:
        self.generation = generation
        self.manifest: dict[str, Any] = generation.manifest

    @classmethod
    def open(cls, folder: Location) -> Dataset:
        return cls(Store(folder, "dataset").open())

    @cached_property
    def first_users(self) -> list[int]:
        """The index of each shard's first user, then the number of users."""
        return np.cumsum([0, *self.manifest["shards"]["users"]]).tolist()

    def items(self, *columns: str) -> pa.Table:
        items = self._read(f"{ITEMS}/", ["item_index", *columns])
        return items if (np.diff(items["item_index"].to_numpy()) > 0).all() else items.sort_by("item_index")

    def users(self, shards: range, *columns: str) -> pa.Table:
        start, stop = self.first_users[shards.start], self.first_users[shards.stop]
        users = self._read(f"{USERS}/", ["user_index", *columns])
        return users.filter((pc.field("user_index") >= start) & (pc.field("user_index") < stop)).sort_by("user_index")

    def ratings(self, shards: range, *extras: str) -> Ratings:
        """Only these shards' files are opened. `extras` may be "time" and "held"."""
        sizes = self.manifest["shards"]["ratings"]
        kinds = {"user_index": np.int32, "item_index": np.int32, "rating": np.float32, "time": np.float64, "held": bool}
        names = ["user_index", "item_index", "rating", *extras]
        arrays = {name: np.empty(sum(sizes[shards.start : shards.stop]), kinds[name]) for name in names}
        start = 0
        for shard in shards:
            if sizes[shard]:
                table = self._read(f"{RATINGS}/shard={shard}/", names)
                order = np.argsort(_pairs(table))
                for name, array in arrays.items():
                    table[name].to_numpy().take(order, out=array[start : start + sizes[shard]], mode="clip")
                start += sizes[shard]
        arrays["user_index"] -= self.first_users[shards.start]
        return Ratings(*(arrays[name] for name in names[:3]), **{name: arrays[name] for name in extras})

    def seen(self, shards: range) -> tuple[np.ndarray, np.ndarray]:
        """The users and items of pairs that have no rating: once each, and sorted and numbered as ratings are."""
        parts = [np.zeros(0, np.int64)]
        for prefix in (f"{SEEN}/shard={shard}/" for shard in shards):
            if self.generation.files(prefix):
                parts.append(np.sort(_pairs(self._read(prefix, ["user_index", "item_index"]))))
        pairs = np.concatenate(parts)
        return (pairs >> 32).astype(np.int32) - self.first_users[shards.start], pairs.astype(np.int32)

    def user_attributes(self, shards: range) -> np.ndarray:
        """These shards' users x features, with zeros for a user that the table lacks."""
        if width := self.manifest["features"]["user_width"]:
            return as_matrix(self.users(shards, "attributes")["attributes"], width)
        return np.zeros((self.first_users[shards.stop] - self.first_users[shards.start], 0), np.float32)

    def fact_names(self) -> pa.Array:
        """The distinct `property=value` tokens, sorted: the columns of `item_facts`."""
        facts = self.extra(FACTS)
        return pa.array([], pa.string()) if facts is None else pc.unique(fact_tokens(facts)).sort()

    def item_facts(self) -> csr_array:
        """Items x tokens, with a 1 for each fact."""
        from scipy.sparse import csr_array

        ids, facts, names = self.items("id")["id"], self.extra(FACTS), self.fact_names()
        if facts is None:
            return csr_array((len(ids), 0), dtype=np.float32)
        cells = pc.index_in(facts["item_id"], ids).to_numpy(), pc.index_in(fact_tokens(facts), names).to_numpy()
        return csr_array((np.ones(len(facts), bool), cells), shape=(len(ids), len(names))).astype(np.float32)

    def fingerprint(self) -> str:
        """Of all that training reads: the same whenever, and by whichever engine, the same data is prepared."""
        items, everyone = self.items("id_key", "attributes", "lsi"), range(len(self.first_users) - 1)
        digest = hashlib.sha256(self.users(everyone, "id_key")["id_key"].to_numpy())
        for array in (items["id_key"].to_numpy(), as_matrix(items["attributes"]), as_matrix(items["lsi"])):
            digest.update(array.tobytes())
        digest.update(self.user_attributes(everyone).tobytes())
        for shard in everyone:
            one = range(shard, shard + 1)
            for array in (*vars(self.ratings(one, "time", "held")).values(), *self.seen(one)):
                digest.update(array.data)
        return digest.hexdigest()

    def extra(self, name: str) -> pa.Table | None:
        """One of the files that only some datasets have."""
        return self._read(name, None) if self.generation.files(name) else None

    def _read(self, prefix: str, columns: list[str] | None) -> pa.Table:
        try:
            files = map(self.generation.verified, self.generation.files(prefix))
            return pa.concat_tables(read_table(file, columns) for file in files)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"Cannot read the dataset in {self.generation.folder.parent}: {error}") from None


def _pairs(table: pa.Table) -> np.ndarray:
    return table["user_index"].to_numpy().astype(np.int64) << 32 | table["item_index"].to_numpy()


def fact_tokens(facts: pa.Table) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(facts["property"], facts["value"], "=")


def as_matrix(lists: pa.ChunkedArray, width: int = 0) -> np.ndarray:
    """Equally long lists of floats as rows, with zeros for a null."""
    flat = pc.list_flatten(lists).to_numpy()
    present = lists.is_valid().to_numpy()
    matrix = np.zeros((len(lists), width or len(flat) // max(present.sum(), 1)), np.float32)
    matrix[present] = flat.reshape(present.sum(), matrix.shape[1])
    return matrix
