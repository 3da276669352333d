"""What a release stored opens whole, and gives the answers that it gave then. Never make an archive anew."""

import json
import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import ratecast
from ratecast.dataset.folder import Dataset
from ratecast.storage.location import Location
from tests.storage import released
from tests.tables import stored_ratings


@pytest.fixture(scope="module", params=["format-1"])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "stored"


@pytest.fixture(scope="module")
def given(stored):
    return json.loads((stored / "answers.json").read_text())


def assert_same(found, expected):
    for column, values in expected.items():
        assert found[column] == pytest.approx(values, abs=2e-3), column


def test_a_dataset_holds_all_that_went_into_it(stored):
    def read(name):
        return pd.read_csv(stored.parent / f"inputs/{name}.csv", dtype=str)

    rated = pd.concat([read("train")[1:], read("test")])
    expected = {(row.user, row.item): float(row.rating) for row in rated.itertuples()}
    assert stored_ratings(stored / "dataset") == expected
    dataset, shards = Dataset.open(Location.of(stored / "dataset")), range(2)
    ratings = dataset.ratings(shards, "time", "held")
    assert sorted(ratings.time) == sorted(rated["timestamp"].astype(float))
    assert ratings.held.sum() == len(read("test")) and len(dataset.seen(shards)[0]) == len(read("seen"))
    assert sorted(dataset.items("title")["title"].to_pylist()) == sorted(read("items")["title"])
    assert dataset.item_facts().sum(0).tolist() == [12] * 3
    assert len({tuple(row) for row in dataset.user_attributes(shards)}) == 2


def test_a_dataset_is_prepared_again(stored, tmp_path):
    ratecast.prepare(stored / "dataset", tmp_path, set={"data.shards": 3})
    assert stored_ratings(tmp_path) == stored_ratings(stored / "dataset")


@pytest.mark.parametrize("name", released.MODELS)
def test_a_model_gives_the_same_answers(name, stored, given, tmp_path):
    model = ratecast.load(stored / "models" / name)
    for kind, found in released.answers(model).items():
        assert_same(found, given[name][kind])
    assert ratecast.export(model, tmp_path).files
    new = pd.DataFrame({"item": ["unheard of"], "title": ["The Last Garden (2001)"], "genres": ["Drama"]})
    assert ratecast.similar(model, "unheard of", items=new).rows


def test_a_model_is_rolled_back(stored, given, tmp_path):
    model = shutil.copytree(stored / "models/svd", tmp_path / "model")
    assert ratecast.rollback(model).model == "sar"
    assert_same(released.answers(model)["predict"], given["sar"]["predict"])


def test_a_model_is_trained_from_a_dataset_onto_a_stored_model(stored, given, tmp_path):
    model = shutil.copytree(stored / "models/sar", tmp_path / "model")
    report = (model / "report.html").read_text()
    result = released.train("svd", stored / "dataset", model)
    assert result.split == "file" and result.rmse == pytest.approx(given["svd"]["rmse"], rel=0.1)
    assert (model / "report.html").read_text() != report
    assert ratecast.rollback(model).model == "sar"


@pytest.mark.parametrize("name", released.STOPPED)
def test_a_checkpoint_is_resumed(name, stored, given, tmp_path):
    model = shutil.copytree(stored / "interrupted" / name, tmp_path / "model")
    result, done = released.train(name, stored / "dataset", model), released.STOPPED[name]
    assert result.resumed and result.history[:done] == given[name]["history"][:done]
    assert result.rmse == pytest.approx(given[name]["rmse"], rel=0.03)
