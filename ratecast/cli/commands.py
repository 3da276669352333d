"""Each command's own arguments."""

from typing import Annotated, Any

import typer

import ratecast
from ratecast.cli import flags
from ratecast.cli.app import ConfigFile, Data, OutFolder, command, option


@command(flags.DATA, flags.TRAINING)
def train(data: Data = None, out: OutFolder = None, **options: Any) -> Any:
    """Train a model, and score it on held-out ratings."""
    return ratecast.train(data, out, **options)


@command(flags.SEARCH, flags.DATA, flags.TRAINING)
def tune(data: Data = None, out: OutFolder = None, **options: Any) -> Any:
    """Search for a model's best settings, then train and score it with them."""
    return ratecast.tune(data, out, **options)


@command(flags.DATA)
def prepare(data: Data = None, out: OutFolder = None, **options: Any) -> Any:
    """Turn ratings, items and facts into a dataset to train on many times."""
    return ratecast.prepare(data, out, **options)


@command(flags.TRAINING)
def run(file: ConfigFile = None, **options: Any) -> Any:
    """Run every stage that a config names and whose inputs have changed."""
    return ratecast.run(flags.config_file(file, options), **options)


@command(flags.TRAINING)
def submit(
    file: ConfigFile = None,
    address: Annotated[str | None, option("URL", "The cluster's dashboard; http://127.0.0.1:8265 by default.")] = None,
    **options: Any,
) -> Any:
    """Run a config as a job on a Ray cluster, follow its log, and exit as it does."""
    return ratecast.submit(flags.config_file(file, options), address, **options)


@command()
def sample(
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to write.")],
    ratings: Annotated[int, option("N", "How many; 100,000 by default.")] = 100_000,
    users: Annotated[int | None, typer.Option(metavar="N", help="Follows --ratings by default.")] = None,
    items: Annotated[int | None, typer.Option(metavar="N", help="Follows --ratings by default.")] = None,
    **options: Any,
) -> Any:
    """Generate ratings, an item table and a graph."""
    return ratecast.sample(out, ratings, users, items, **options)


@command()
def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help="ml-100k, ml-1m, movietweetings-10k or goodbooks-10k.")],
    out: Annotated[str | None, option("DIR", "The folder to write; data/NAME by default.")] = None,
    mirror: Annotated[str | None, typer.Option(metavar="URL", help="Another address for the same files.")] = None,
    **options: Any,
) -> Any:
    """Download a public dataset, check it and show its terms."""
    return ratecast.fetch(name, out, mirror, **options)
