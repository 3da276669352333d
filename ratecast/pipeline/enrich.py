"""`enrich`: a catalogue and a graph in, links and facts out."""

import gc
import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any, Unpack

import pyarrow.compute as pc

from ratecast import __version__
from ratecast.config.graph import Graph
from ratecast.errors import InputError
from ratecast.etl.catalogue import ItemTable, read_items
from ratecast.etl.reading.sources import find_files, is_path
from ratecast.graph.enrichment import Enricher, Enrichment
from ratecast.graph.links_table import Given, read_links
from ratecast.graph.profiles import possible_profiles
from ratecast.graph.sources import locate, open_source
from ratecast.graph.works import read_works
from ratecast.pipeline.request import DataOptions, Path, Request, Source
from ratecast.pipeline.results import Enriched
from ratecast.pipeline.written import Written
from ratecast.progress import log
from ratecast.storage.fingerprints import fingerprint
from ratecast.storage.location import Location

FACTS = "facts.parquet"  # inside a config's `out`
HOW_TO_ASK = {"cache", "refresh", "batch", "timeout", "retries"}  # settings that the result does not depend on


def enrich(
    catalogue: Source = None,
    out: Path | None = None,
    graph: Path | Sequence[Path] | None = None,
    links: Source = None,
    refresh: bool = False,
    **options: Unpack[DataOptions],
) -> Enriched:
    """Link each item to a page of `graph`, and write its facts to the file `out`, with a table of the links beside it.

    `graph` is "dbpedia", an endpoint's URL, or RDF files. `links` is a table of `item,uri` that wins over the linker.
    With no `out`, here or in the config, nothing is written and the result holds both tables.
    """
    given = {"graph.sources": graph, "graph.links": links if is_path(links) else None, "graph.refresh": refresh}
    settings = {**(options.get("set") or {}), **{key: value for key, value in given.items() if value}}
    request = Request.of({"items": catalogue, **options, "set": settings})
    if links is not None and not is_path(links):
        request = replace(request, frames=request.frames | {"links": links})
    has_out = out is not None or request.config.out is not None
    return build_facts(request, Location.of(request.out(out, FACTS)) if has_out else None)


def build_facts(request: Request, out: Location | None) -> Enriched:
    settings = request.config.graph or Graph()
    profiles, origin = possible_profiles(settings), facts_origin(request)
    if written := out and Written(out):
        written.check_writable()
    items, links = _read_items(request), request.frames.get("links", settings.links)
    if items.title_name is None and links is None:
        raise InputError(f"{items.name} has no title column to link by. Name it with --item-columns title=NAME.")
    with _without_collector():
        given = Given() if links is None else read_links(links, items, request.config.data.encoding)
        works = read_works(items, settings)
        with open_source(settings) as source:
            found = Enricher(source, settings).enrich(items, works, given, profiles)
    result = Enriched(
        items=len(works),
        linked=len(works) - found.links["uri"].null_count,
        with_facts=pc.count_distinct(found.facts["item"]).as_py(),
        facts=len(found.facts),
        conflicts=[items.ids[at].as_py() for at in given.conflicts],
        profile=found.profile,
        table=found.facts,
        links_table=found.links,
    )
    if not result.with_facts:
        fix = "graph.properties" if result.linked else "the title column, graph.profile and graph.types"
        log.warning(f"No item has facts. The links table gives each item's reason; check {fix}.")
    if written:
        result = replace(result, out=str(written.file), links=str(_write(written, found, settings.links)))
        written.finish(origin, result.to_dict())
    return result


def facts_origin(request: Request) -> dict[str, Any] | None:
    """All that the facts depend on; None if an input cannot be fingerprinted. An endpoint is taken not to change."""
    config, settings = request.config, request.config.graph or Graph()
    if request.source("items") is None:
        raise InputError("Name the item table to link: as the first argument, or as data.items in the config.")
    graph = locate(settings)
    if request.frames.keys() & {"items", "links"}:
        return None
    return {
        "release": __version__,
        "graph": fingerprint(graph) if isinstance(graph, list) else hashlib.sha256(graph.encode()).hexdigest(),
        "settings": settings.model_dump(mode="json", exclude=HOW_TO_ASK | {"sources"}),
        "reading": config.data.model_dump(mode="json", include={"ratings", "columns", "item_columns", "encoding"}),
        "items": fingerprint(find_files(request.source("items"), "items")),
        "links": settings.links and fingerprint(find_files(settings.links, "links")),
    }


def _read_items(request: Request) -> ItemTable:
    """With the id column that `prepare` would take, if the config names the ratings too."""
    data, ratings, rated_as = request.config.data, request.source("ratings"), None
    if ratings is not None:
        from ratecast.etl.ratings import open_ratings
        from ratecast.pipeline.prepare import stored_dataset

        if not stored_dataset(ratings) and (first := open_ratings(ratings, data)[0]).table.has_header:
            rated_as = first.table.names[first.roles["item"]]
    return read_items(request.source("items"), data, rated_as)


def _write(written: Written, found: Enrichment, given: str | None) -> Location:
    """Returns the links table's place: the first that holds neither the user's corrections nor this run's input."""
    stem = re.sub(r"(?i)\.(parquet|csv|csv\.gz)$", "", written.file.name)
    inputs = find_files(given, "links") if given else []
    for number in count(1):
        file = written.file.parent / f"{stem}.links{f'-{number}' * (number > 1)}.csv"
        if file in inputs:
            continue
        if written.may_replace(file):
            break
        log.warning(f"{file} has changes that are not ratecast's. It is kept, and not used: pass it with --links.")
    with written.together():
        written.check_writable()  # again, since a run can take long
        written.write(file, found.links)
        written.write(written.file, found.facts)
    return file


@contextmanager
def _without_collector() -> Iterator[None]:
    """Linking keeps millions of small objects with no cycles, which the collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
