"""The flags that several commands share. Each is the Python API's keyword of the same name."""

from inspect import Parameter
from typing import Annotated, Any

import typer

from ratecast.errors import InputError


def _flag(name: str, kind: Any, metavar: str | None, text: str, *spelling: str) -> Parameter:
    option = typer.Option(*spelling or [f"--{name.replace('_', '-')}"], metavar=metavar, help=text, show_default=False)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])


COMMON = [
    _flag("config", str, "FILE", "A YAML config."),
    _flag("set", list[str], "KEY=VALUE", "Set any config key; may be repeated."),
    _flag("seed", int, "N", "Seeds the split and the model; 0 by default."),
    _flag("json", bool, None, "Print one JSON object."),
]
READING = [
    _flag("columns", str, "ROLES", "user=A,item=B,rating=C,time=D: names, or positions from 1."),
    _flag("encoding", str, "NAME", "The text files' encoding, if the detected one is wrong."),
]
ITEM_COLUMNS = _flag("item_columns", str, "ROLES", "id=A,title=B,ignore=C,use=D: names, or positions from 1.")
ENGINE = [_flag("engine", str, "NAME", "duckdb (in this process, the default) or spark.")]
DATA = [
    *ENGINE,
    *READING,
    _flag("items", str, "FILE", "A table with a row per item: its title and any attributes."),
    ITEM_COLUMNS,
    _flag("facts", str, "FILE", "A table of item,property,value."),
    _flag("user_attributes", str, "FILE", "A table with a row per user: its id and any attributes."),
    _flag("user_columns", str, "ROLES", "id=A,ignore=B,use=C: names, or positions from 1."),
    _flag("seen", str, "FILE", "Pairs that users came across and did not rate."),
    _flag("unrated", float, "RATING", "The rating that means seen, not rated."),
    _flag("test", str, "FILE", "Ratings to hold out and score on."),
]
TRAINING = [
    _flag("model", str, "NAME", "bayes (the default), mfsae, fencf, svd, als or another."),
    _flag("preset", str, "NAME", "default, or paper; for bayes, fast, default or best."),
    _flag("holdout", float, "SHARE", "The share to score on: 0.1 by default, 0 to fit once, unscored."),
    _flag("split", str, "KIND", "random (the default), time, last or file."),
    _flag("cutoff", str, "DATE", "Hold out the ratings from this date or timestamp on."),
    _flag("last", int, "N", "Hold out each user's last N ratings."),
    _flag("refit", bool, None, "Fit on all ratings after scoring (the default), or not.", "--refit/--no-refit"),
    _flag("workers", int, "N", "Train on N workers, under Ray."),
    _flag("device", str, "NAME", "auto (a GPU if there is one), cpu or cuda."),
]
SEARCH = [
    _flag("goal", str, "NAME", "rmse (the default), ndcg, precision, recall, map or coverage."),
    _flag("trials", int, "N", "Trials in all, with those of earlier runs; 20 unless --seconds is given."),
    _flag("seconds", float, "S", "Time to search for, with that of earlier runs."),
]
TOP = [_flag("top", int, "N", "Items in each list; 10 by default.")]
NEW_ITEMS = [
    _flag("items", str, "FILE", "New items, in the columns that the model was trained with."),
    ITEM_COLUMNS,
    _flag("facts", str, "FILE", "The new items' facts."),
]


def named(*names: str) -> list[Parameter]:
    return [flag for flag in (*DATA, *TRAINING) if flag.name in names]


def config_file(argument: str | None, options: dict[str, Any]) -> str | None:
    """For a command whose CONFIG argument stands for --config."""
    flag = options.pop("config")
    if argument and flag:
        raise InputError("Give the config once: as CONFIG, or with --config.")
    return argument or flag
