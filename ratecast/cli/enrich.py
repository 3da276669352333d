"""The `enrich` command's arguments."""

from typing import Annotated, Any

import typer

import ratecast
from ratecast.cli import flags
from ratecast.cli.app import OutFile, command

Items = Annotated[str | None, typer.Argument(metavar="ITEMS", help="A table with a row per item, and its title.")]
Graph = Annotated[
    list[str] | None,
    typer.Option(metavar="dbpedia|URL|FILE", help="A SPARQL endpoint, or an RDF file; may be repeated for files."),
]
Links = Annotated[str | None, typer.Option(metavar="FILE", help="A table of item,uri that wins over the linker.")]
Refresh = Annotated[bool, typer.Option("--refresh", help="Ask the endpoint again, even for what is cached.")]


@command(flags.named("item_columns", "encoding"))
def enrich(
    items: Items = None,
    graph: Graph = None,
    links: Links = None,
    out: OutFile = None,
    refresh: Refresh = False,
    **options: Any,
) -> Any:
    """Link items to a knowledge graph, and write their facts for --facts."""
    return ratecast.enrich(items, out, graph, links, refresh, **options)
