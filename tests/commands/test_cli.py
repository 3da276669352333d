import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


def test_a_wrong_config_is_reported_before_torch_or_an_engine_loads():
    command = [sys.executable, "-X", "importtime", "-m", "ratecast", "train", "r.csv", "--out=m", "--set=sed=1"]
    done = subprocess.run(command, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 2 and "Did you mean 'seed'" in done.stderr
    assert "numpy" in loaded and not loaded & {"torch", "duckdb", "ray", "pyspark"}


def test_from_ratings_to_recommendations(cli, tmp_path):
    def run(*arguments):
        done = cli(*arguments, "--json", cwd=tmp_path)
        assert "\x1b" not in done.stderr and "\r" not in done.stderr
        return json.loads(done.stdout)

    run("sample", "--ratings", 5000, "--out", "in")
    run("sample", "--ratings", 5000, "--out", "other", "--seed", 1)
    prepared = run("prepare", "in/ratings.csv", "--items", "in/items.csv", "--out", "dataset")
    assert [prepared[key] for key in ("read", "kept", "merged", "rejected")] == [5000, 5000, 0, 0]
    trained = run("train", "dataset", "--out", "model", "--model", "mfsae", "--set", "model.epochs=10")
    assert trained["mae"] < trained["rmse"] < trained["baseline_rmse"] and trained["fit_seconds"] > 0
    assert (trained["workers"], trained["resumed"]) == (1, False)
    assert run("recommend", "model", "--top", 3, "--out", "top.parquet")["rows"] == 3 * prepared["users"]

    assert run("predict", "model", "other/ratings.csv", "--out", "predicted.csv")["rows"] == 5000
    predicted = pd.read_csv(tmp_path / "predicted.csv")
    pd.testing.assert_frame_equal(predicted.iloc[:, :4], pd.read_csv(tmp_path / "other/ratings.csv"))
    seen = pd.read_csv(tmp_path / "in/ratings.csv")[["user", "item"]].assign(seen=True)
    errors = predicted.merge(seen, how="left").query("seen.isna()").eval("prediction - rating")
    evaluated = run("evaluate", "model", "other/ratings.csv")
    assert (evaluated["rows"], evaluated["seen"]) == (len(errors), 5000 - len(errors))
    assert (evaluated["rmse"], evaluated["mae"]) == pytest.approx((np.sqrt((errors**2).mean()), errors.abs().mean()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["prepare", "missing.csv", "--out", "dataset"], "does not exist"),
        (["prepare", "missing.csv"], "--out"),
        (["recommend", "nowhere"], "no model at"),
        (["train", "missing.csv", "--out", "model", "--set", "sed=1"], "Did you mean 'seed'"),
        (["fetch", "ml-100"], "Did you mean 'ml-100k'"),
    ],
)
def test_wrong_input_is_one_line_and_status_2(cli, arguments, message, tmp_path):
    done = cli(*arguments, "--json", status=2, cwd=tmp_path)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
    assert not list(tmp_path.iterdir())


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "ratecast", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_each_command_imports_only_what_it_needs(model, dataset, tmp_path):
    engines = {"duckdb", "gensim", "ray", "pyspark"}
    assert not imported_by("--help") & {*engines, "torch", "numpy", "pyarrow"}
    assert not imported_by("recommend", model, "--user", 1) & {*engines, "torch"}
    assert imported_by("train", dataset, "--out", tmp_path, "--holdout", 0) & {*engines, "torch"} == {"torch"}


def test_text_that_the_terminal_cannot_show_is_escaped(cli, model):
    done = cli("recommend", model, "--user", "Zoë", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "Zo\\xeb" in done.stdout
