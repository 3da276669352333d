"""Small tables for tests."""

import numpy as np
import pyarrow as pa

from ratecast.dataset.folder import Dataset
from ratecast.storage.location import Location

QUICK = {"model.name": "mfsae", "model.hidden": 16, "model.epochs": 4}


def stored_ratings(folder):
    """A dataset's content, as {(user, item): rating}."""
    dataset = Dataset.open(Location.of(folder))
    shards = range(len(dataset.first_users) - 1)
    users, items = dataset.users(shards, "id")["id"].to_pylist(), dataset.items("id")["id"].to_pylist()
    ratings = dataset.ratings(shards)
    cells = zip(ratings.user, ratings.item, ratings.rating.tolist(), strict=True)
    return {(users[user], items[item]): rating for user, item, rating in cells}


def planted(users=120, items=60, seed=0, levels=(1, 2, 3, 4, 5)):
    """Two camps of users who like opposite halves of the items, so that offsets explain nothing."""
    random = np.random.default_rng(seed)
    user, item = np.nonzero(random.random((users, items)) < 0.6)
    liking = np.where(user % 2 == item % 2, 0.85, 0.15) + random.normal(0, 0.08, len(user))
    rating = np.array(levels, float)[np.rint(liking.clip(0, 1) * (len(levels) - 1)).astype(int)]
    return pa.table({"user": user, "item": item, "rating": rating, "time": random.permutation(len(user))})


def snapshot(folder):
    """Every file's bytes, but for the lock."""
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and "lock" not in file.name}


def assert_same_rows(found, expected):
    """A Spark task has one thread, and on some processors that changes the last bit of a matrix product."""
    rounded = [name for name in ("score", "prediction") if name in expected.column_names]
    assert found.drop_columns(rounded) == expected.drop_columns(rounded)
    for name in rounded:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-5, atol=1e-6)
