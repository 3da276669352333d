"""The keys of a config that name files."""

from collections.abc import Callable
from typing import Any

TABLES = ("ratings", "items", "facts", "test", "user_attributes", "seen")  # of the `data` section
LISTS = ("candidates", "exclude")  # of the `recommend` section
KEYS = (
    "out",
    *(f"data.{name}" for name in TABLES),
    *(f"recommend.{name}" for name in LISTS),
    "graph.links",
    "graph.cache",
)


def change_paths(tree: dict[str, Any], change: Callable[[str, str], str]) -> None:
    """In a config's plain values, replace each path or URI by `change(path, key)`."""
    for key in KEYS:
        section, _, name = key.rpartition(".")
        holder = (tree.get(section) or {}) if section else tree
        if holder.get(name) is not None:
            holder[name] = change(holder[name], key)
    if graph := tree.get("graph"):
        graph["sources"] = [at if at == "dbpedia" else change(at, "graph.sources") for at in graph.get("sources", [])]
