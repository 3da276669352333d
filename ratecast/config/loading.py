"""Reading a config. Later sources win: defaults, the YAML file, `--set`, named flags."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from ratecast.config.sections import Config
from ratecast.errors import InputError, suggest

MAX_CONFIG_BYTES, MAX_VALUES, MAX_DEPTH = 1 << 20, 100_000, 8
HINTS = {  # what editors and Windows put into a file, and the parser's message does not name
    "\ufffd": "Save it as UTF-8.",
    "(?m)^ *\t": "Indent with spaces, not tabs.",
    "\xa0": "It has a no-break space, as text copied from a page may: type that space again.",
    r'"[^"\n]*\\': "Write a Windows path without double quotes, or with / for each backslash.",
}

ConfigSource = Config | Mapping[str, Any] | str | os.PathLike[str] | None


def load_config(source: ConfigSource = None, *overrides: Mapping[str, Any]) -> Config:
    """Read a config and lay over it mappings of dotted keys, such as `{"model.hidden": 400}`."""
    if isinstance(source, Config):
        source = source.model_dump(exclude_unset=True)
    elif isinstance(source, str | os.PathLike):
        source = _read_yaml(Path(source))
    tree: dict[str, Any] = {}
    for layer in (source or {}, *overrides):
        for key, value in layer.items():
            # Spark's own setting names have dots in them.
            _assign(tree, str(key).split(".", 2 if str(key).startswith("spark.conf.") else -1), value)
    return validated(Config, tree)


def validated[S: BaseModel](kind: type[S], values: Mapping[str, Any], prefix: str = "") -> S:
    """Build `kind`, or raise one message about the first thing that is wrong."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise InputError(f"Unknown config key '{prefix}{key}'. {_nearest_key(kind, key, prefix)}") from None
        reason = problem["msg"].removeprefix("Value error, ")
        shown = repr(problem["input"]) if isinstance(problem["input"], str | int | float | None) else "as given"
        raise InputError(f"Config key '{prefix}{key}' cannot be {shown}: {reason}.") from None


def parse_assignment(text: str) -> tuple[str, Any]:
    """`KEY=VALUE` from the command line. The value stays text, for its key's type to convert, unless it is a list."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, such as model.hidden=400, not '{text}'.")
    return key, _parse_yaml(value, f"--set {key}") if value.startswith(("[", "{")) or value == "null" else value


def _assign(tree: dict[str, Any], path: list[str], value: Any, depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"The config nests more than {MAX_DEPTH} levels deep at '{path[0]}'.")
    key, *rest = path
    if not rest and not isinstance(value, Mapping):
        tree[key] = value
        return
    if not isinstance(tree.get(key), dict):
        tree[key] = {}
    for inner, inner_value in [(rest, value)] if rest else [([str(k)], v) for k, v in value.items()]:
        _assign(tree[key], inner, inner_value, depth + 1)


def _keys(kind: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in kind.model_fields.items():
        keys.append(name)
        for option in getattr(field.annotation, "__args__", (field.annotation,)):
            if isinstance(option, type) and issubclass(option, BaseModel):
                keys += [f"{name}.{key}" for key in _keys(option)]
    return keys


def _nearest_key(kind: type[BaseModel], key: str, prefix: str) -> str:
    keys = _keys(kind)
    parent, _, last = key.rpartition(".")
    misplaced = [known for known in keys if known.rpartition(".")[2] == last]
    if misplaced:
        return f"Did you mean '{prefix}{misplaced[0]}'?"
    siblings = [known.rpartition(".")[2] for known in keys if known.rpartition(".")[0] == parent]
    return suggest(last, siblings)


class _Loader(yaml.SafeLoader):
    scalars = 0

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        node = super().compose_scalar_node(anchor)
        self.scalars += 1
        if self.scalars > MAX_VALUES:  # before the rest is parsed
            raise yaml.YAMLError(f"it is over the limit of {MAX_VALUES:,} values")
        if node.style == '"' and re.fullmatch(r"[^ ]+", node.value) and re.search(r"[\0-\x1f\x85]\w", node.value):
            raise yaml.YAMLError(f"the backslashes of {node.value!r} stand for control characters")
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        """Anchors within anchors can stand for billions of values."""
        nodes = [node]
        for own in nodes:
            if isinstance(own, yaml.CollectionNode):
                nodes += chain.from_iterable(own.value) if isinstance(own, yaml.MappingNode) else own.value
            if len(nodes) > MAX_VALUES:
                raise yaml.YAMLError(f"with its anchors written out, it is over the limit of {MAX_VALUES:,} values")
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """YAML lets a repeated key silently replace the first, which would drop settings."""
        for key, count in Counter(str(key.value) for key, _ in node.value).most_common(1):
            if count > 1:
                raise yaml.YAMLError(f"the key '{key}' is given twice")
        return super().construct_mapping(node, deep)


def _parse_yaml(text: str | bytes, name: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except RecursionError:
        raise InputError(f"{name} nests more than {MAX_DEPTH} levels deep, which is the limit.") from None
    except (yaml.YAMLError, ValueError) as error:
        cause = re.sub(r' in "<\w+ string>"', "", " ".join(str(error).split()))
        marks = text if isinstance(text, str) else text.decode(errors="replace")
        hint = next((hint for mark, hint in HINTS.items() if re.search(mark, marks)), "")
        raise InputError(f"{name} is not valid YAML: {cause}. {hint}".strip()) from None


def _read_yaml(path: Path) -> Mapping[str, Any]:
    if not path.is_file():
        raise InputError(f"The config file {path} does not exist.")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is over {MAX_CONFIG_BYTES >> 20} MiB, the limit for a config. Is it a data file?")
    tree = _parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(tree, dict):
        raise InputError(f"{path} must hold keys and values, such as 'seed: 1'.")
    # A section with every line commented out has its defaults. A bare `gate:` must not turn the check off.
    bare: dict[str, Any] = {key: {} for key in ("gate", "serve", "recommend") if key in tree}
    return bare | {key: value for key, value in tree.items() if value is not None}
