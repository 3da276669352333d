"""`stage`, which each pod runs."""

import shutil

import pytest

import ratecast
from ratecast import InputError
from ratecast.pipeline.pod import stage


@pytest.fixture
def config(sample, tmp_path):
    shutil.copy(sample / "ratings.csv", tmp_path)
    (tmp_path / "own.csv").write_text("item,property,value\n1,mood,dark\n2,mood,dark\n")
    return {
        "out": tmp_path / "out",
        "data": {"ratings": tmp_path / "ratings.csv", "items": sample / "items.csv", "facts": tmp_path / "own.csv"},
        "graph": {"sources": sample / "graph.nt"},
        "model": {"name": "bias"},
        "recommend": {"top": 2},
    }


def test_the_stages_in_turn_are_a_run(config):
    names = ["enrich", "prepare", "train", "recommend"]
    config["data"]["min_coverage"] = 0
    assert [stage(name, config=config).skipped for name in names] == [[]] * 4
    assert ratecast.run(config).skipped == names

    # Ratings that arrive during a run wait for the next: Ray's head must not prepare them.
    with open(config["data"]["ratings"]) as file:
        again = file.readlines()[1]
    with open(config["data"]["ratings"], "a") as file:
        file.write(again)
    assert stage("train", config=config).skipped == ["train"]
    assert stage("prepare", config=config).stages["prepare"].merged == 1


def test_a_stage_out_of_turn(config):
    with pytest.raises(InputError, match="`enrich` first"):
        stage("prepare", config=config)
    with pytest.raises(InputError, match="no stage 'tune'"):
        stage("tune", config=config)


def test_ratings_that_are_a_dataset_already(dataset, tmp_path):
    config = {"out": tmp_path, "data": {"ratings": dataset}, "model": {"name": "bias"}}
    assert not stage("prepare", config=config).stages
    assert stage("train", config=config).stages["train"].rmse < 1.5 and not (tmp_path / "dataset").exists()


def test_settings_from_a_secret_win_and_are_never_shown(config, sample, monkeypatch):
    monkeypatch.setenv("RATECAST_SECRET_SETTINGS", f"graph.sources={sample}/graph.nt\r\n\nspark.conf.spark.a.b=c=d\n")
    assert stage("enrich", config=config | {"graph": {"sources": "from-secret"}}).stages["enrich"].linked
    for wrong in ("hunter2", "seed=hunter2", "spark.conf.spark.a=[hunter2"):
        monkeypatch.setenv("RATECAST_SECRET_SETTINGS", wrong)
        with pytest.raises(InputError, match="Each line") as refused:
            stage("enrich", config=config)
        assert "hunter2" not in str(refused.value)
