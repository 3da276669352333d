"""`compare` and `split`, checked against `train` and against sums made here."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from scipy import stats

import ratecast
from ratecast import InputError
from ratecast.cli.main import main
from ratecast.evaluation.runs import Runner
from ratecast.training.fit import Fit

SMALL = {"name": "mfsae", "hidden": 8, "epochs": 4, "steps": 2, "label": "small"}
STIFF = {"name": "bias", "item_damping": 500, "label": "<b>stiff</b>"}


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing takes longer than these fits do. The reports' own tests draw."""
    monkeypatch.setattr("ratecast.evaluation.comparison_report._errors", lambda *_: None)
    monkeypatch.setattr("ratecast.evaluation.comparison_report._curves", lambda *_: None)


def compare(data, out, **options):
    return ratecast.compare(data, out, **{"models": ["bias", STIFF], "ranking": False} | options)


def read(file):
    return pd.read_csv(file, dtype={"user": str, "item": str}, keep_default_na=False)


def pairs(table):
    return set(zip(table["user"], table["item"], strict=True))


def test_five_repeats_give_the_corrected_paired_t_test(dataset, tmp_path):
    result = compare(dataset, tmp_path)
    runs = read(tmp_path / "runs.csv")
    errors = runs.pivot(index="split", columns="model", values="rmse")
    differences, held = errors[STIFF["label"]] - errors["bias"], runs["rows"].mean()
    error = differences.std() * np.sqrt(1 / 5 + held / (20_000 - held))
    bias, stiff = result.results
    assert (result.splits, errors["bias"].nunique()) == (5, 5) and bias["rmse"] == pytest.approx(errors["bias"].mean())
    assert (stiff["behind_best"], bias["behind_best"]) == (pytest.approx(differences.mean()), 0)
    assert stiff["behind_best_margin"] == pytest.approx(stats.t.ppf(0.975, 4) * error)
    assert stiff["p"] == pytest.approx(2 * stats.t.sf(differences.mean() / error, 4))
    assert read(tmp_path / "results.csv")["mae"].tolist() == pytest.approx([bias["mae"], stiff["mae"]])
    page = (tmp_path / "report.html").read_text()
    assert f"{stiff['rmse']:.4f}" in page and "&lt;b&gt;stiff" in page and "<b>" not in page


def test_a_config_file_scores_as_train_scores_it(dataset, tmp_path, capsys):
    file = tmp_path / "best.yaml"
    file.write_text(yaml.safe_dump({"model": {key: SMALL[key] for key in SMALL.keys() - {"label"}}}))
    arguments = "--models", f"bias,{file}", "--repeats", 1, "--seed", 3, "--out", tmp_path / "compared", "--json"
    with pytest.raises(SystemExit, match="0"):
        main(["compare", *map(str, (dataset, *arguments))])
    result = json.loads(capsys.readouterr().out)
    trained = ratecast.train(dataset, tmp_path / "model", config=file, seed=3, refit=False)
    bias, own = result["results"]
    assert (own["rmse"], own["mae"], bias["rmse"]) == pytest.approx((trained.rmse, trained.mae, trained.baseline_rmse))
    assert (bias["features"], own["features"]) == (["ratings"], ["ratings", "attributes"])
    assert 0 < own["ndcg"] < 1 and 0 < result["popularity"]["ndcg"] < 1


def test_an_interrupted_comparison_carries_on_within_a_fit(dataset, tmp_path, monkeypatch):
    options = {"models": [SMALL], "repeats": 2, "set": {"training.checkpoint_seconds": 0, "data.shards": 2}}
    whole = compare(dataset, tmp_path / "whole", **options)
    epochs, epoch = [], Fit.epoch

    def watched(fit, index):
        epochs.append(index)
        if len(epochs) == 7:
            raise KeyboardInterrupt
        return epoch(fit, index)

    monkeypatch.setattr(Fit, "epoch", watched)
    with pytest.raises(KeyboardInterrupt):
        compare(dataset, tmp_path / "out", **options)
    resumed = compare(dataset, tmp_path / "out", **options)
    assert epochs == [0, 1, 2, 3, 0, 1, 2, 2, 3] and (whole.resumed, resumed.resumed) == (False, True)
    assert resumed.results[0]["rmse"] == pytest.approx(whole.results[0]["rmse"])

    compare(dataset, tmp_path / "out", **options, holdout=0.2)
    assert len(epochs) == 9 + 8  # another split shares nothing


def test_each_level_of_features_equals_training_with_only_those(sample, tmp_path):
    ratings, items = read(sample / "ratings.csv"), sample / "items.csv"
    liked = ratings.groupby("item")["rating"].mean().rank(pct=True).mul(4).astype(int)
    facts = pd.DataFrame({"item": liked.index, "property": "acclaim", "value": liked.astype(str).values})
    options = {"items": items, "facts": facts, "features": "graph,ratings,attributes", "repeats": 1}
    result = compare(ratings, tmp_path / "compared", models=[SMALL, "bias"], **options)
    assert [(row["model"], row["features"]) for row in result.results] == [
        ("small, ratings only", ["ratings"]),
        ("small, plus attributes", ["ratings", "attributes"]),
        ("small, plus graph", ["ratings", "attributes", "facts"]),
        ("bias, ratings only", ["ratings"]),
    ]
    settings = {f"model.{key}": SMALL[key] for key in SMALL.keys() - {"label"}}
    for row, given in zip(result.results, [{}, {"items": items}, {"items": items, "facts": facts}], strict=False):
        alone = ratecast.train(ratings, tmp_path / "model", refit=False, set=settings, **given)
        assert row["rmse"] == pytest.approx(alone.rmse, abs=1e-6)
    overall = [gain["difference"] for gain in result.gains if gain["items"] == "all"]
    assert overall == pytest.approx(np.diff([row["rmse"] for row in result.results[:3]]))


def test_exported_folds_partition_the_ratings(dataset, sample, tmp_path):
    result = ratecast.split(dataset, tmp_path, folds=3)
    everything, tests = read(sample / "ratings.csv"), [read(own["test"]) for own in result.splits]
    columns = ["user", "item", "rating"]
    assert sorted(pd.concat(tests)[columns].values.tolist()) == sorted(everything[columns].values.tolist())
    for own, test in zip(result.splits, tests, strict=True):
        assert pairs(read(own["train"])) == pairs(everything) - pairs(test) and abs(len(test) - 6667) < 300


def test_another_librarys_predictions_are_scored_on_the_exported_splits(dataset, tmp_path):
    expected = []
    for own in ratecast.split(dataset, tmp_path, repeats=2, new_items=0.1).splits:
        train, test = read(own["train"]), read(own["test"])
        means = test["item"].map(train.groupby("item")["rating"].mean())
        test["prediction"] = means.fillna(3.0)
        test.iloc[::-1].to_csv(tmp_path / f"means-{own['split']}.csv", sep=";", decimal=",", index=False)
        squared = (test["prediction"] - test["rating"]) ** 2
        expected.append([squared.mean() ** 0.5, squared[means.isna()].mean() ** 0.5])
        assert 10 < test["item"][means.isna()].nunique() < 45
    given = {"predictions": {"means": tmp_path / "means-{split}.csv"}, "repeats": 2, "new_items": 0.1}
    row = compare(dataset, tmp_path, models=["bias"], **given).results[1]
    assert [row["rmse"], row["no_ratings_rmse"]] == pytest.approx(np.mean(expected, axis=0))
    assert (row["model"], row["features"], row["fit_seconds"]) == ("means", None, None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[1:], "lacks 1 of the"),
        (lambda table: table[:0], "no predictions|lacks|no rows"),
        (lambda table: table.assign(prediction=np.inf), "no finite number"),
        (lambda table: pd.concat([table, table[:1].assign(prediction=1)]), "two different predictions"),
        (lambda table: table.drop(columns="prediction"), "need a header with user, item and prediction"),
    ],
)
def test_faulty_predictions_are_refused_before_any_fit(change, message, dataset, tmp_path, monkeypatch):
    monkeypatch.delattr(Runner, "__call__")
    test = read(ratecast.split(dataset, tmp_path).splits[0]["test"])
    change(test.assign(prediction=3.5)).to_csv(tmp_path / "theirs.csv", index=False)
    with pytest.raises(InputError, match=message):
        compare(dataset, tmp_path, predictions=[f"theirs={tmp_path}/theirs.csv"])


def test_odd_ids_survive_the_round_trip(tmp_path):
    ids = ["007", "7", "NA", "=SUM(1)", "a,b", "'quoted", "é"]
    rows = [(user, item, (at + to) % 5) for at, user in enumerate(ids) for to, item in enumerate(ids)]
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating"])
    test = read(ratecast.split(ratings, tmp_path, holdout=0.6).splits[0]["test"])
    test.assign(prediction=test["rating"] + 0.5).to_csv(tmp_path / "theirs.csv", index=False)
    result = compare(ratings, tmp_path, holdout=0.6, predictions={"theirs": tmp_path / "theirs.csv"})
    assert result.results[-1]["rmse"] == 0.5 and "'=SUM(1)" in set(test["user"])


def test_predictions_whose_ids_went_through_pandas_floats_are_matched(dataset, tmp_path):
    test = pd.read_csv(ratecast.split(dataset, tmp_path).splits[0]["test"])
    theirs = pd.DataFrame({"uid": test["user"] * 1.0, "iid": test["item"] * 1.0, "est": test["rating"] + 0.25})
    theirs.to_csv(tmp_path / "theirs.csv", index=False)
    assert compare(dataset, tmp_path, predictions={"theirs": tmp_path / "theirs.csv"}).results[-1]["rmse"] == 0.25


def test_a_fit_that_runs_out_of_memory_is_told_the_way_out(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(Fit, "epoch", lambda *_: torch.empty(1 << 50))
    with pytest.raises(InputError, match="Out of memory"):
        compare(dataset, tmp_path, models=[SMALL])


def test_a_model_that_diverges_leaves_the_others_standing(dataset, tmp_path):
    result = compare(dataset, tmp_path, models=[SMALL | {"rate": 1e6}, "bias"], repeats=1)
    lost, bias = result.results
    assert lost["rmse"] is None and "diverged" in lost["failure"] and bias["behind_best"] == 0
    assert "small failed: Training diverged" in "\n".join(result.summary())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "bias,mfsea"}, "Did you mean 'mfsae'"),
        ({"models": "mfsae:papr"}, "Did you mean 'paper'"),
        ({"models": "bias,bias"}, "listed twice"),
        ({"models": "nowhere.yaml"}, "does not exist"),
        ({"set": {"model.hidden": 8}}, "applies to none"),
        ({"repeats": 0}, "compare.repeats"),
        ({"holdout": 0}, "nothing to score on"),
        ({"holdout": 0.2, "folds": 5}, "not both"),
        ({"features": "ratings,graph"}, "Give --facts"),
        ({"predictions": {"theirs": "one.csv"}, "repeats": 2}, "is for one"),
    ],
)
def test_a_wrong_request_names_its_cause_and_leaves_nothing(options, message, dataset, tmp_path):
    with pytest.raises(InputError, match=message):
        compare(dataset, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("command", "name"), [(compare, "results.csv"), (ratecast.split, "train.csv")])
def test_a_file_of_the_users_is_never_replaced(command, name, dataset, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="was not written by this command"):
        command(dataset, tmp_path)
    assert (tmp_path / name).read_text() == "mine"
