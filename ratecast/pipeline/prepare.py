"""`prepare`: ratings, items and facts in, a dataset out."""

from contextlib import AbstractContextManager
from typing import Any, Unpack

from ratecast import __version__
from ratecast.config import load_config
from ratecast.config.paths import TABLES
from ratecast.dataset import folder
from ratecast.dataset.folder import Dataset
from ratecast.errors import InputError
from ratecast.etl.catalogue import USERS, ItemTable, read_items
from ratecast.etl.describe import ItemSources
from ratecast.etl.engine import Engine
from ratecast.etl.facts import read_facts
from ratecast.etl.job import Inputs, run_etl
from ratecast.etl.prepared import prepared_ratings, prepared_seen
from ratecast.etl.reading.sources import find_files, is_path
from ratecast.etl.reading.typed import is_spark_frame
from ratecast.pipeline.engines import load_engine
from ratecast.pipeline.request import DataOptions, Path, Request, Source
from ratecast.pipeline.results import Prepared
from ratecast.storage.fingerprints import fingerprint
from ratecast.storage.location import Location
from ratecast.storage.store import MANIFEST, Store


def prepare(data: Source = None, out: Path | None = None, **options: Unpack[DataOptions]) -> Prepared:
    """Validate, merge, index and shard ratings, join item features on, and store the result in the folder `out`."""
    request = Request.of(options, data)
    return prepared(build_dataset(request, Location.of(request.out(out, "dataset"))))


def prepared(dataset: Dataset) -> Prepared:
    return Prepared(str(dataset.generation.folder.parent), **dataset.manifest["counts"])


def build_dataset(request: Request, out: Location) -> Dataset:
    request, store = _with_stored_unrated(request), Store(out, "dataset")
    store.check_writable()
    origin = dataset_origin(request)
    with store.writing() as generation:
        with _open_engine(request) as engine:
            content = run_etl(engine, _open_inputs(engine, request), request.config, generation)
        return Dataset(store.commit(generation, origin | content))


def dataset_origin(request: Request) -> dict[str, Any]:
    """All that a dataset depends on. `inputs` is None if one of them cannot be fingerprinted."""
    request = _with_stored_unrated(request)
    data = request.config.data
    named = [source for source in (request.source("ratings"), data.table, data.query) if source is not None]
    if not named:
        raise InputError("Name the ratings: as the first argument, or as data.ratings in the config.")
    if named[1:]:
        raise InputError("The ratings are named twice. Give one of DATA (data.ratings), data.table and data.query.")
    inputs: dict[str, Any] = {}
    for name in TABLES:
        source = request.source(name)
        if is_path(source):
            is_dataset = name == "ratings" and stored_dataset(source)
            inputs[name] = fingerprint([Location.of(source) / MANIFEST] if is_dataset else find_files(source, name))
    config = request.config.model_dump(mode="json", include={"data", "features"})
    is_undated = any(file.get("modified", 0) is None for files in inputs.values() for file in files)
    can_change_unseen = request.frames or data.ratings is None or is_undated
    return {"release": __version__, "config": config, "inputs": None if can_change_unseen else inputs}


def stored_dataset(source: Source) -> Dataset | None:
    """The dataset at `source`, if that is a folder which ratecast wrote."""
    if is_path(source) and Store(where := Location.of(source), "dataset").is_claimed():
        return Dataset.open(where)
    return None


def ready_dataset(request: Request) -> Dataset | None:
    """The dataset that the request names, unless the request adds to it or asks for it in another shape."""
    config = request.config
    reshaped = config.data.model_fields_set & {"min_user_ratings", "min_item_ratings", "shards", "unrated", "scale"}
    if reshaped or config.features.model_fields_set or any(request.source(name) is not None for name in TABLES[1:]):
        return None
    return stored_dataset(request.source("ratings"))


def _open_engine(request: Request) -> AbstractContextManager[Engine]:
    """Spark if the config says so, or says nothing and the ratings are Spark's."""
    config, source = request.config, request.source("ratings")
    is_chosen = "engine" in config.model_fields_set
    if config.engine == "spark" or (not is_chosen and (source is None or is_spark_frame(source))):
        frames = [frame for frame in request.frames.values() if is_spark_frame(frame)]
        return load_engine("spark_etl.engine").open_engine(config.spark, *frames[:1])
    if source is None:
        raise InputError("Only Spark reads data.table and data.query. Pass --engine spark.")
    from ratecast.etl.duckdb_engine import open_engine

    return open_engine()


def _open_inputs(engine: Engine, request: Request) -> Inputs:
    """A table that the request gives replaces a prepared dataset's own; seen items are added to its own."""
    data, given = request.config.data, {name: request.source(name) for name in TABLES}
    items = facts = users = None
    rated_as: dict[str, str] = {}
    if dataset := stored_dataset(given["ratings"]):
        ratings = prepared_ratings(dataset, given["test"] is None, data.unrated) + prepared_seen(dataset)
        stored = map(dataset.extra, (folder.CATALOGUE, folder.USER_TABLE))
        items, users = (None if table is None else ItemTable.from_table(table) for table in stored)
        facts = dataset.extra(folder.FACTS)
    else:
        ratings = engine.open_ratings(given["ratings"], data)
        if ratings[0].table.has_header:
            rated_as = {role: ratings[0].table.names[at] for role, at in ratings[0].roles.items()}
    if given["test"] is not None:
        ratings += engine.open_ratings(given["test"], data, held=True)
    if given["seen"] is not None:
        ratings += engine.open_seen(given["seen"], data)
    if given["items"] is not None:
        items = read_items(given["items"], data, rated_as.get("item"))
    if given["facts"] is not None:
        facts = read_facts(given["facts"], data)
    if given["user_attributes"] is not None:
        users = read_items(given["user_attributes"], data, rated_as.get("user"), USERS)
    return Inputs(ratings, ItemSources(items, facts), users)


def _with_stored_unrated(request: Request) -> Request:
    """What stood for "not rated" in a prepared dataset still does in one made from it, and in the model."""
    dataset = stored_dataset(request.source("ratings")) if request.config.data.unrated is None else None
    if dataset is None or (unrated := dataset.manifest["config"]["data"]["unrated"]) is None:
        return request
    return Request(load_config(request.config, {"data.unrated": unrated}), request.frames)
