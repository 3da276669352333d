"""Spark gives the local scorer's rows, in its order."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import ratecast
from ratecast import InputError
from tests.tables import assert_same_rows


@pytest.fixture
def pairs():
    """Some users and items are unknown to the model."""
    random, rows = np.random.default_rng(0), 300_000
    return pa.table({"note": np.arange(rows), "item": random.integers(280, size=rows), "user": np.arange(rows) % 330})


def test_predict_from_files(spark, model, pairs, tmp_path):
    (tmp_path / "in").mkdir()
    for number, rows in enumerate([pairs, pairs[:5]]):  # the first is several batches, which are spread out
        pyarrow.csv.write_csv(rows, tmp_path / f"in/{number}.csv")
    for engine in ("duckdb", "spark"):
        assert ratecast.predict(model, tmp_path / "in", tmp_path / f"{engine}.csv", engine=engine).rows == 300_005
    assert (tmp_path / "spark.csv").read_bytes() == (tmp_path / "duckdb.csv").read_bytes()


def test_predict_from_a_frame(spark, model, pairs, tmp_path):
    pq.write_table(pairs, tmp_path / "pairs.parquet")
    found = ratecast.predict(model, spark.read.parquet(str(tmp_path / "pairs.parquet"))).table
    assert found == ratecast.predict(model, pairs).table
    assert set(found["basis"].to_pylist()) == {"known", "new_user", "new_item", "new_both"}


@pytest.mark.parametrize("users", [None, ["7", "stranger", "3"], [], range(40_000)], ids=["all", "few", "none", "many"])
def test_recommend(spark, model, users):
    found, expected = (ratecast.recommend(model, users, top=3, engine=name).table for name in ("spark", "duckdb"))
    assert_same_rows(found, expected)
    assert len(found) == 3 * (300 if users is None else len(users))


def test_a_model_with_a_scorer_of_its_own(spark, dataset, pairs, tmp_path):
    ratecast.train(dataset, tmp_path, model="fencf", holdout=0, set={"model.epochs": 1})
    assert_same_rows(ratecast.recommend(tmp_path, engine="spark").table, ratecast.recommend(tmp_path).table)
    assert_same_rows(*(ratecast.predict(tmp_path, pairs[:999], engine=name).table for name in ("spark", "duckdb")))


def test_a_malformed_pair_leaves_no_output(spark, model, tmp_path):
    (tmp_path / "pairs.csv").write_text("user,item\n" + "1,2\n" * 2000 + "1,2,3\n")
    with pytest.raises(InputError, match=r"^Row 2,002 of .* is malformed"):
        ratecast.predict(model, tmp_path / "pairs.csv", tmp_path / "out.csv", engine="spark")
    assert not (tmp_path / "out.csv").exists()


def test_fresh_ratings_and_lists_of_items(spark, model, pairs):
    fresh = pa.table({"user": ["320", "320", "7"], "item": ["1", "2", "3"], "rating": [5, 1, 2]})
    loaded = ratecast.load(model)
    loaded.warm()
    options = {"ratings": fresh, "exclude": ["4", "5"], "rank_by": "rating"}
    assert_same_rows(*(ratecast.recommend(loaded, engine=name, **options).table for name in ("spark", "duckdb")))
    options = {"ratings": fresh, "interval": 0.9}
    found, expected = (ratecast.predict(loaded, pairs[:999], engine=name, **options) for name in ("spark", "duckdb"))
    assert found.table == expected.table
