"""The optional engines, loaded by name so that the core never imports them."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from ratecast.errors import InputError

EXTRAS = {"ray_app": ("ray", "ray"), "spark_etl": ("spark", "pyspark")}  # each package's extra, and its library


def load_engine(module: str) -> ModuleType:
    """A module of `ray_app` or `spark_etl`."""
    extra, library = EXTRAS[module.partition(".")[0]]
    if find_spec(library) is None:
        raise missing_extra(extra, library)
    return import_module(module)


def missing_extra(extra: str, library: str | None) -> InputError:
    return InputError(f"This needs {library}, which is not installed. In ratecast's checkout: pip install '.[{extra}]'")
