"""Ratings that are given to a trained model, read by the rules that its own were read by."""

from collections.abc import Mapping
from typing import Any

from ratecast.config import Data
from ratecast.errors import InputError
from ratecast.etl.ratings import RatingsSource, open_ratings

INHERITED = ("unrated", "scale", "exact_ids")


def as_trained(data: Data, model: Mapping[str, Any]) -> Data:
    """`model` is a manifest. What `data` sets itself comes first."""
    stored = Data(**{key: model["dataset"]["config"]["data"][key] for key in INHERITED})
    return data.model_copy(update={key: getattr(stored, key) for key in INHERITED if _is_unset(getattr(data, key))})


def open_later(source: Any, data: Data, model: Mapping[str, Any]) -> list[RatingsSource]:
    """A file with no header may have the usual order, or the one that training was told of."""
    sources, stored = open_ratings(source, data), model["dataset"]["config"]["data"]["columns"]
    told = {role: stored[role] for role in ("user", "item", "rating") if (stored[role] or "").isdigit()}
    first = 0 if "0" in stored.values() else 1
    for own in sources if not any(data.columns.model_dump().values()) else []:
        if not own.table.has_header and any(own.roles[role] != int(at) - first for role, at in told.items()):
            positions = ",".join(f"{role}={at}" for role, at in stored.items() if at)
            raise InputError(
                f"{own.table.name} has no header, and the model was trained with --columns {positions}. "
                "Pass that again, or --columns user=1,item=2,rating=3."
            )
    return sources


def _is_unset(value: object) -> bool:
    return value is None or value is False
