"""A config as plain values that mean the same from any working folder."""

from typing import Any

from ratecast.config import Config
from ratecast.config.paths import change_paths
from ratecast.storage.location import Location


def absolute_paths(config: Config) -> dict[str, Any]:
    """The keys that were set."""
    tree = config.model_dump(mode="json", exclude_unset=True)
    change_paths(tree, lambda path, key: path if key == "graph.sources" and "://" in path else Location.of(path).uri)
    return tree
