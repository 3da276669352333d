"""A command's options, as one config. The command line's flags and the API's keywords are the same options."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, TypedDict

from ratecast.config import Config, ConfigSource, load_config
from ratecast.config.paths import TABLES
from ratecast.errors import InputError, suggest

Path = str | os.PathLike[str]
Source = Any  # a path, glob or URI, a pandas DataFrame or an Arrow table


class Options(TypedDict, total=False):
    """`config` is a YAML file or a mapping; `set` maps dotted keys to values; the rest stand for the keys in KEYS."""

    config: ConfigSource
    set: Mapping[str, Any]
    seed: int
    columns: str | Mapping[str, str | int]
    encoding: str
    engine: str
    top: int


class DataOptions(Options, total=False):
    items: Source
    facts: Source
    test: Source
    user_attributes: Source
    seen: Source
    unrated: float
    item_columns: str | Mapping[str, Any]
    user_columns: str | Mapping[str, Any]


class TrainOptions(DataOptions, total=False):
    model: str
    preset: str
    split: str
    holdout: float
    cutoff: str | float | date
    last: int
    refit: bool
    device: str
    workers: int


class TuneOptions(TrainOptions, total=False):
    goal: str
    trials: int
    seconds: float


KEYS = {
    "seed": "seed",
    "engine": "engine",
    **{name: f"data.{name}" for name in (*TABLES, "columns", "item_columns", "user_columns", "encoding", "unrated")},
    "model": "model.name",
    "preset": "model.preset",
    "split": "split.kind",
    **{name: f"split.{name}" for name in ("holdout", "cutoff", "last")},
    **{name: f"training.{name}" for name in ("refit", "device", "workers")},
    **{name: f"tune.{name}" for name in ("goal", "trials", "seconds")},
    "top": "recommend.top",
}


@dataclass(frozen=True)
class Request:
    config: Config
    frames: dict[str, Any]  # inputs that were given in memory, and so cannot be in the config

    @classmethod
    def of(cls, options: Mapping[str, Any], ratings: Source = None) -> Request:
        given = {name: value for name, value in {**options, "ratings": ratings}.items() if value is not None}
        config, settings = given.pop("config", None), given.pop("set", {})
        for name in given.keys() - KEYS.keys():
            raise InputError(f"Unknown option '{name}'. {suggest(name, TuneOptions.__annotations__)}")
        frames = {
            name: value for name, value in given.items() if name in TABLES and not isinstance(value, str | os.PathLike)
        }
        flags = {KEYS[name]: None if name in frames else value for name, value in given.items()}
        return cls(load_config(config, settings, flags), frames)

    def source(self, name: str) -> Source:
        """One of TABLES, or None."""
        return self.frames.get(name, getattr(self.config.data, name))

    def out(self, given: Path | None, name: str) -> str:
        """Where to write: as given, or where `run` would."""
        if given is not None:
            return os.fspath(given)
        if self.config.out is None:
            raise InputError(f"Say where to write the {name or 'results'} with --out, or with `out` in the config.")
        path, mark, query = self.config.out.partition("?")
        return f"{path.rstrip('/')}/{name}{mark}{query}"
