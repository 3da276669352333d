"""The config's keys, their types and their defaults."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator

from ratecast.config.base import Section, Text
from ratecast.config.compare import Compare
from ratecast.config.data import Data, Features
from ratecast.config.gate import Gate
from ratecast.config.graph import Graph
from ratecast.config.kubernetes import Kubernetes
from ratecast.config.ray import Ray
from ratecast.config.recommend import RankBy, Ranking, Recommend
from ratecast.config.serve import Serve
from ratecast.config.spark import Spark
from ratecast.config.tune import Tune


def _moment(value: Any, validate: Any) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError("write a date as 2024-03-14 or 2024-03-14T09:30, or give a timestamp") from None


def _switched(given: Any) -> Any:
    """An optional section may be `true`, for its defaults, or `false`."""
    return {"true": {}, "false": None}.get(str(given).lower(), given) if isinstance(given, bool | str) else given


Switch = BeforeValidator(_switched)


class Split(Section):
    """`kind` defaults to what the other keys imply: a test file, `cutoff`, `last`, or else random."""

    kind: Literal["random", "time", "last", "file"] | None = None
    holdout: float = Field(0.1, ge=0, lt=1)
    cutoff: Annotated[float | datetime | date | None, WrapValidator(_moment)] = None
    last: int | None = Field(None, ge=1)
    folds: int | None = Field(None, ge=2, le=100)  # in place of `holdout`: a random split into so many parts,
    fold: int = Field(1, ge=1)  # of which this one is held out


class Model(Section):
    """Any further key is one of the named model's own settings, and is checked by it."""

    model_config = ConfigDict(extra="allow")
    name: str = "bayes"
    preset: str = "default"


class Training(Section):
    workers: int | None = Field(None, ge=1)
    refit: bool = True
    validation: float = Field(0, ge=0, lt=1)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    checkpoint_seconds: float | None = Field(None, ge=0)  # None follows the time that a checkpoint takes


class Config(Section):
    seed: int = Field(0, ge=0, lt=1 << 63)
    out: Text | None = None
    engine: Literal["duckdb", "spark"] = "duckdb"  # prepares the data, and scores in batch
    data: Data = Data()
    features: Features = Features()
    split: Split = Split()
    model: Model = Model()
    training: Training = Training()
    tune: Annotated[Tune | None, Switch] = None
    recommend: Annotated[Recommend | None, Switch] = None
    ranking: Ranking = Ranking()
    gate: Annotated[Gate | None, Switch] = None
    compare: Compare = Compare()
    serve: Annotated[Serve | None, Switch] = None
    graph: Graph | None = None
    spark: Spark = Spark()
    ray: Ray = Ray()
    kubernetes: Kubernetes = Kubernetes()

    @property
    def rank_by(self) -> RankBy:
        """Lists are judged as they would be recommended."""
        return (self.recommend or Recommend()).rank_by
