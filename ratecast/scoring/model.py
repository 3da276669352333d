"""The model folder: each worker writes its own users, and the leader the items."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ratecast.models.exposure import Exposure
from ratecast.models.factors import Factors, Offsets
from ratecast.models.neighbours import Neighbours
from ratecast.models.network import Network
from ratecast.models.posterior import Posterior
from ratecast.models.predictor import Predictor, Scale
from ratecast.models.scorer import OF_USERS, Scorer
from ratecast.models.squashed import Squashed
from ratecast.models.taste import Taste
from ratecast.scoring.ids import IdIndex
from ratecast.scoring.likeness import Likeness
from ratecast.scoring.ranker import Shelf
from ratecast.scoring.rated import Rated
from ratecast.storage.formats import read_arrays, read_table, write_arrays, write_table
from ratecast.storage.location import Location
from ratecast.storage.store import Generation, Store

SCORERS: dict[str, type[Scorer]] = {
    "factors": Factors,
    "neighbours": Neighbours,
    "network": Network,
    "posterior": Posterior,
    "squashed": Squashed,
}


@dataclass(frozen=True)
class Fitted:
    """All that training makes, for one worker's users and every item."""

    predictor: Predictor
    exposure: Exposure
    taste: Taste
    rated: Rated
    relevant: float
    item_ratings: np.ndarray  # trained on
    item_side: np.ndarray  # attributes and LSI vectors, as float16


def write_users(folder: Location, part: int, ids: pa.Table, fitted: Fitted) -> None:
    predictor, rated = fitted.predictor, dict(vars(fitted.rated))
    write_table(folder / f"users/ids-{part:04d}.parquet", ids.select(["id"]))
    arrays = _stored(predictor.scorer, of_users=True) | {
        "offset": predictor.baseline.user,
        "known": predictor.user_known,
        "exposure": fitted.exposure.user_vectors,
    }
    write_arrays(folder / f"users/weights-{part:04d}.safetensors", arrays)
    rated["counts"] = np.diff(rated.pop("starts"))
    write_arrays(folder / f"users/rated-{part:04d}.safetensors", rated)


def write_items(folder: Location, items: pa.Table, fitted: Fitted) -> None:
    predictor, exposure = fitted.predictor, fitted.exposure
    write_table(folder / "items.parquet", items.select(["id", "title"]))
    arrays = _stored(predictor.scorer, of_users=False) | {
        "offset": predictor.baseline.item,
        "ratings": fitted.item_ratings,
        "side": fitted.item_side,
        "mean": np.array([predictor.baseline.mean]),
        "scale": np.array([predictor.scale.low, predictor.scale.high]),
        "relevant": np.array([fitted.relevant]),
        "exposure": exposure.item_vectors,
        "exposure_weights": exposure.item_weights,
        "met": exposure.item_counts,
        **{f"taste_{name}": array for name, array in vars(fitted.taste).items()},
    }
    write_arrays(folder / "items.safetensors", arrays)


class Model:
    """A trained model in memory. Nothing changes it, so threads may share it."""

    def __init__(self, generation: Generation) -> None:
        self.generation = generation
        self.manifest: dict[str, Any] = generation.manifest
        items = read_table(generation.folder / "items.parquet")
        self.item_index = IdIndex(items["id"].cast(pa.string()).combine_chunks())
        self.titles = items["title"].combine_chunks() if items["title"].null_count < len(items) else None
        users = pa.concat_tables(map(read_table, generation.files("users/ids-")))
        self.user_index = IdIndex(users["id"].cast(pa.string()).combine_chunks())
        user, item = _joined(generation.files("users/weights-")), read_arrays(generation.folder / "items.safetensors")
        self.item_ratings, self.item_side, self.relevant = item["ratings"], item["side"], float(item["relevant"][0])
        self.predictor = Predictor(
            _scorer(user | item),
            Offsets(float(item["mean"][0]), user["offset"], item["offset"]),
            Scale(*item["scale"].tolist()),
            user["known"],
            self.item_ratings > 0,
        )
        self.exposure = Exposure(user["exposure"], item["exposure"], item["exposure_weights"], item["met"])
        self.taste = Taste(item["taste_item_features"], item["taste_weights"], item["taste_precision"])
        rated = _joined(generation.files("users/rated-"))
        self.rated = Rated(np.append(0, np.cumsum(rated.pop("counts"))), **rated)
        self.offer(np.flatnonzero(self.exposure.item_counts))

    @classmethod
    def open(cls, folder: Location) -> Model:
        return cls(Store(folder, "model").open())

    @property
    def user_ids(self) -> pa.Array:
        return self.user_index.known

    @property
    def item_ids(self) -> pa.Array:
        return self.item_index.known

    def offer(self, candidates: np.ndarray) -> None:
        """Set the items that may be recommended, while the model is being put together."""
        self.candidates, self.shelf = candidates, Shelf(candidates, self.predictor.scorer, self.exposure)
        self.likeness = Likeness(self.predictor.scorer, self.exposure, candidates)

    def warm(self) -> None:
        """Do now the work that the first call of each kind would otherwise do."""
        one = self.candidates[:1]
        self.shelf.rank(np.zeros(1, np.int64))
        self.shelf.vectors[:1].sum()
        self.predictor.scores(np.zeros(1, np.int64), one)
        self.likeness.table(one)


def _stored(scorer: Scorer, of_users: bool) -> dict[str, np.ndarray]:
    """The users' arrays or the others, named `kind.array`."""
    (kind,) = (kind for kind, known in SCORERS.items() if type(scorer) is known)
    return {f"{kind}.{name}": array for name, array in scorer.arrays().items() if name.startswith(OF_USERS) == of_users}


def _scorer(stored: dict[str, np.ndarray]) -> Scorer:
    (kind,) = {name.partition(".")[0] for name in stored if "." in name}
    return SCORERS[kind].of({name.partition(".")[2]: array for name, array in stored.items() if "." in name})


def _joined(files: list[Location]) -> dict[str, np.ndarray]:
    parts = [read_arrays(file) for file in files]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts[1:] else parts[0]
