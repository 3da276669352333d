"""What is given to a trained model is read as its own ratings were, on whatever scale those lay."""

import numpy as np
import pyarrow as pa
import pytest

import ratecast
from ratecast import InputError
from ratecast.cli.main import main
from tests.tables import planted

FAST = {"model.name": "bias", "data.shards": 1, "ranking.width": 2}


def with_ratings(ratings):
    table = planted()
    return table.set_column(2, "rating", pa.array(np.resize(ratings, len(table))))


def test_a_file_with_no_header_does_not_silently_take_another_order(tmp_path):
    file, model = tmp_path / "ratings.csv", tmp_path / "model"
    file.write_text("".join("{item},{user},{rating}\n".format(**row) for row in planted(60, 60).to_pylist()))
    ratecast.train(file, model, columns="user=2,item=1,rating=3", set=FAST)
    for call in (lambda: ratecast.evaluate(model, file), lambda: ratecast.recommend(model, ["1"], ratings=file)):
        with pytest.raises(InputError, match="trained with --columns user=2,item=1,rating=3"):
            call()
    assert ratecast.evaluate(model, file, columns="user=2,item=1,rating=3").rows == 0


def test_the_stated_scale_and_exact_ids_still_hold(tmp_path):
    ratings = pa.table({"user": ["25.0", "26.0"] * 2, "item": [1, 1, 2, 2], "rating": [4, 5, 5, 4]})
    ratecast.train(ratings, tmp_path, holdout=0, set=FAST | {"data.scale": [1, 5], "data.exact_ids": True})
    assert ratecast.evaluate(tmp_path, ratings).seen == 4
    fresh = pa.table({"user": ["new"], "item": [1], "rating": [1]})
    assert ratecast.predict(tmp_path, fresh, ratings=fresh).table["basis"].to_pylist() == ["known"]


def test_a_rating_within_the_models_range_is_not_wild(tmp_path):
    ratecast.train(with_ratings(range(101)), tmp_path, set=FAST)
    later = pa.table({"user": range(1000, 1201), "item": [1] * 201, "rating": [1, 2, 3, 4] * 50 + [90]})
    assert ratecast.evaluate(tmp_path, later).rows == 201


@pytest.mark.parametrize(
    ("ratings", "relevant"), [([1, 2, 3, 4, 5], 4), ([1, 1, 2, 3, 3] * 40 + [10], 3), ([1] * 200 + [2, 7], 2)]
)
def test_a_long_tail_does_not_set_what_is_liked(ratings, relevant, tmp_path):
    ratecast.train(with_ratings(ratings), tmp_path, set=FAST)
    assert ratecast.load(tmp_path).relevant == relevant


def test_columns_that_clash_with_the_added_ones_are_named(model, caplog):
    pairs = pa.table({"user": ["1"], "item": ["1"], "low": [0]})
    ratecast.predict(model, pairs)
    bounded = ratecast.predict(model, pairs.drop_columns("low"), interval=0.9).table
    ratecast.predict(model, bounded, interval=0.5)
    assert "These columns" not in caplog.text
    ratecast.predict(model, pairs, interval=0.9)
    ratecast.predict(model, bounded)
    assert "replaced in the output: low" in caplog.text and "earlier predictions: low, high" in caplog.text


def test_a_tiny_scale_is_printed_with_its_digits(tmp_path, capsys):
    ratecast.train(with_ratings([1e-6, 2e-6, 3e-6]), tmp_path, set=FAST)
    with pytest.raises(SystemExit):
        main(["recommend", str(tmp_path), "--user", "1"])
    assert "e-06" in capsys.readouterr().out


def test_split_does_not_replace_its_input(tmp_path):
    ratecast.split(planted(), tmp_path)
    before = (tmp_path / "train.csv").read_bytes()
    with pytest.raises(InputError, match="is the input"):
        ratecast.split(tmp_path / "train.csv", tmp_path, seed=1)
    assert (tmp_path / "train.csv").read_bytes() == before
