"""Every writing command, on two nights' tiny data, and what a user would find in its output."""

import hashlib
import zipfile
from contextlib import nullcontext, suppress
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow.csv

import ratecast
from ratecast.dataset.public import DATASETS, Download, PublicDataset
from ratecast.evaluation.train_report import train_report
from ratecast.storage.location import Location
from ratecast.storage.store import Store
from tests.tables import planted, stored_ratings

SMALL = {"data.shards": 1, "ranking.width": 2, "training.checkpoint_seconds": 0, "training.device": "cpu"}
FITTED = SMALL | {"model.name": "als", "model.rank": 2, "model.epochs": 2}
PAIRS = np.indices((30, 12)).reshape(2, -1)


def make_nights(folder):
    """The inputs of each night, which give different results."""
    nights = [folder / "night-0", folder / "night-1"]
    for seed, night in enumerate(nights):
        ratecast.sample(night, 200, seed=seed)
        (night / "goodbooks-10k").mkdir()
        pyarrow.csv.write_csv(planted(30, 12, seed).drop_columns("time"), ratings(night))
        ratecast.train(ratings(night), night / "model", set=FITTED)
        with zipfile.ZipFile(night / f"{night.name}.zip", "w") as archive:
            archive.write(ratings(night), f"{night.name}.dat")
    return nights


def ratings(night):
    return night / "goodbooks-10k/ratings.csv"


def tune(night, out):
    """The trials end at once, with no Ray: tests/ray kills real ones."""

    def end_trials(search):
        while trial := search.next_trial():
            trial.status, trial.rungs, trial.rmse = "complete", [1 / trial.number], 1 / trial.number
            search.finish(trial)

    with patch("ray_app.engine.open_engine", lambda *_: nullcontext(SimpleNamespace(tune=end_trials))):
        ratecast.tune(ratings(night), out, trials=1, set=FITTED)


def fetch(night, out):
    archive = night / f"{night.name}.zip"
    download = Download(archive.name, "md5", hashlib.md5(archive.read_bytes()).hexdigest())
    with patch.dict(DATASETS, toy=PublicDataset(night.as_uri(), [download], "For tests only.")):
        ratecast.fetch("toy", out)


def rollback(night, out):
    """The first night stores two models, and the second withdraws the later."""
    if night.name == "night-0":
        for own in (night.with_name("night-1"), night):
            ratecast.train(ratings(own), out, set=FITTED)
    elif "withdrawn" not in Store(Location.of(out), "model").open().manifest:
        ratecast.rollback(out)


COMMANDS = {
    "prepare": lambda night, out: ratecast.prepare(ratings(night), out, set=SMALL),
    "train": lambda night, out: ratecast.train(ratings(night), out, set=FITTED),
    "tune": tune,
    "predict": lambda night, out: ratecast.predict(night / "model", ratings(night), out / "table.parquet"),
    "recommend": lambda night, out: ratecast.recommend(night / "model", out=out / "table.csv"),
    "similar": lambda night, out: ratecast.similar(night / "model", out=out / "table.csv.gz"),
    "export": lambda night, out: ratecast.export(night / "model", out),
    "enrich": lambda night, out: ratecast.enrich(night / "items.csv", out / "facts.parquet", night / "graph.nt"),
    "compare": lambda night, out: ratecast.compare(ratings(night), out, models="bias", repeats=1, set=SMALL),
    "split": lambda night, out: ratecast.split(ratings(night), out, set=SMALL),
    "reproduce": lambda night, out: ratecast.reproduce("fencf", night, out, models="bias", repeats=1),
    "run": lambda night, out: ratecast.run(
        {"recommend": {"top": 2}}, set=FITTED | {"out": out, "data.ratings": ratings(night)}
    ),
    "sample": lambda night, out: ratecast.sample(out, 1000, seed=int(night.name[-1])),
    "fetch": fetch,
    "rollback": rollback,
}
IN_STAGES = {"run", "tune"}  # each of their files is the result of a stage of its own


def found_in(out):
    """By relative path, each dataset, model and file, opened and read."""
    found, pending = {}, [out]
    for path in pending:
        name = str(path.relative_to(out))
        if path.is_file():
            found[name] = _content(path)
        elif manifest := Store(Location.of(path), "model").manifest():
            found[name] = _predictions(path) if manifest["kind"] == "model" else stored_ratings(path)
        else:
            pending += [entry for entry in path.iterdir() if not entry.name.startswith(".")]
    return found


def assert_opens(out, before, after):
    """Return the nights whose plain files are there."""
    found = found_in(out)
    assert found.keys() >= before.keys()
    for name, content in found.items():
        assert content in (before.get(name), after[name]), name
    files = [name for name in after if "." in name.strip(".") and before.get(name) != after[name]]
    return {int(found.get(name) == after[name]) for name in files}


def assert_finishes(command, night, out, after):
    COMMANDS[command](night, out)
    assert found_in(out) == after
    for folder in (out, out / "model"):
        with suppress(ratecast.InputError):
            manifest = Store(Location.of(folder), "model").open().manifest
            assert (folder / "report.html").read_text() == train_report(manifest)
    assert not [file for file in out.glob("**/.ratecast-scratch-*/work/**/*") if file.is_file()]
    assert all(len(list(file.parent.glob("generation-*"))) <= 3 for file in out.rglob("manifest.json"))


def _predictions(model):
    return ratecast.load(model).predictor.predict(*PAIRS).round(3).tolist()


def _content(file):
    """Without the times that it took, which differ from run to run. Of a page, the number of its elements."""
    if file.suffix == ".html":
        return file.read_text().count("</")
    if file.name in ("results.csv", "runs.csv", "trials.csv"):
        return pd.read_csv(file).filter(regex="^(?!.*(second|ended))").round(4).to_csv()
    return file.read_bytes()
