"""Make an archive of all that a release stores, with its answers. docs/storage.md says how to run it."""

import json
import sys
import tarfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pyarrow.csv

import ratecast
from ratecast.training.checkpoints import Checkpoints

COMMON = {"ranking.width": 2, "training.checkpoint_seconds": 0}
LAYERS = {f"model.layer{number}": 4 for number in range(1, 5)}
MODELS = {  # one for each kind of scorer, and an autoencoder
    "bayes": {"model.rank": 3, "model.pattern": 4, "model.epochs": 12},
    "svd": {"model.factors": 3, "model.epochs": 6, "model.steps": 2, "model.rate": 0.05},
    "dotbias": {"model.factors": 3, "model.epochs": 6, "model.steps": 2, "model.rate": 0.05},
    "mfsae": {"model.hidden": 4, "model.epochs": 6, "model.steps": 3, "model.rate": 0.05},
    "fencf": {"model.embedding": 4, "model.filters": 2, "model.kernel": 2, "model.epochs": 4, **LAYERS},
    "sar": {},
}
STOPPED = {"bayes": 6, "svd": 3, "mfsae": 8, "fencf": 2}  # after so many epochs; MFSAE is refitting by then
USERS, ITEMS = ["1", "7", "23", "40", "stranger"], ["2", "11", "19", "30", "unheard of"]
PAIRS = pa.table({"user": [user for user in USERS for _ in ITEMS], "item": ITEMS * len(USERS)})
FRESH = pa.table({"user": ["stranger"] * 3 + ["7"], "item": ["2", "5", "8", "11"], "rating": [5, 1, 4, 1]})


def train(name, dataset, out):
    return ratecast.train(dataset, out, model=name, device="cpu", set=COMMON | MODELS[name])


def answers(model):
    found = {
        "predict": ratecast.predict(model, PAIRS, interval=0.9),
        "recommend": ratecast.recommend(model, USERS, top=3),
        "similar": ratecast.similar(model, ITEMS[:-1], top=3),
        "fold in": ratecast.predict(model, PAIRS, ratings=FRESH),
    }
    return {name: rows.table.to_pydict() for name, rows in found.items()}


def prepare(inputs, out):
    ratecast.sample(inputs, 500, 40, 36)
    rows = pyarrow.csv.read_csv(inputs / "ratings.csv").to_pandas()
    tables = {
        "train": rows[rows.index % 10 > 1].astype(object),
        "test": rows[rows.index % 10 == 0],
        "seen": rows[rows.index % 10 == 1][["user", "item"]],
        "facts": pa.table({"item": range(1, 37), "tag": ["old", "new", "long"] * 12}).to_pandas(),
        "users": pa.table({"user": range(1, 41), "region": ["north", "south"] * 20}).to_pandas(),
    }
    tables["train"].iloc[0, 2] = "unreadable"
    files = {name: inputs / f"{name}.csv" for name in tables}
    for name, table in tables.items():
        table.to_csv(files[name], index=False)
    extras = {"items": inputs / "items.csv", "user_attributes": files.pop("users")}
    ratecast.prepare(files.pop("train"), out, **files, **extras, set={"data.shards": 2, "features.lsi_width": 4})


def interrupt(name, dataset, out):
    save, saved = Checkpoints.save, []

    def save_then_stop(*arguments):
        saved.append(save(*arguments))
        if len(saved) == STOPPED[name]:
            raise KeyboardInterrupt

    with patch.object(Checkpoints, "save", save_then_stop), suppress(KeyboardInterrupt):
        train(name, dataset, out)


def make(archive):
    stored, given = Path("stored"), {}
    prepare(Path("inputs"), stored / "dataset")
    train("sar", stored / "dataset", stored / "models/svd")  # an earlier generation, for a rollback
    for name in MODELS:
        result = train(name, stored / "dataset", stored / "models" / name)
        given[name] = {"rmse": result.rmse, "history": result.history} | answers(stored / "models" / name)
    for name in STOPPED:
        interrupt(name, stored / "dataset", stored / "interrupted" / name)
    (stored / "answers.json").write_text(json.dumps(given))
    with tarfile.open(archive, "w:xz") as tar:
        for folder in (stored, Path("inputs")):
            tar.add(folder)


if __name__ == "__main__":
    print(f"Storing with {ratecast.__file__}")
    make(sys.argv[1])
