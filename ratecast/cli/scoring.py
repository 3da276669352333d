"""The commands that put a model to use."""

from typing import Annotated, Any

import typer

import ratecast
from ratecast.cli import flags
from ratecast.cli.app import Model, OutFile, OutFolder, command, option
from ratecast.errors import InputError

UNRATED = flags.named("seen", "unrated")
Fresh = Annotated[str | None, option("FILE", "Fresh ratings to fold in, of new or known users.")]
RankBy = Annotated[str | None, option("NAME", "blend (exposure times the chance of liking, the default) or rating.")]


@command(flags.TOP, UNRATED, flags.NEW_ITEMS, flags.READING, flags.ENGINE)
def recommend(
    model: Model,
    user: Annotated[list[str] | None, option("ID", "A user; may be repeated.")] = None,
    users: Annotated[str | None, option("FILE", "A file of users. All by default.")] = None,
    out: OutFile = None,
    ratings: Fresh = None,
    rank_by: RankBy = None,
    candidates: Annotated[str | None, option("FILE", "The only items to choose from.")] = None,
    exclude: Annotated[str | None, option("FILE", "Items never to recommend.")] = None,
    **options: Any,
) -> Any:
    """List each user's best items among those they have not rated or seen."""
    if user and users:
        raise InputError("Give --user or --users, not both.")
    return ratecast.recommend(
        model, user or users, out, ratings=ratings, rank_by=rank_by, candidates=candidates, exclude=exclude, **options
    )


@command(UNRATED, flags.NEW_ITEMS, flags.READING, flags.ENGINE)
def predict(
    model: Model,
    pairs: Annotated[str, typer.Argument(metavar="PAIRS", help="A table with a user and an item column.")],
    out: OutFile = None,
    ratings: Fresh = None,
    interval: Annotated[float | None, option("SHARE", "Add low and high, which hold this share of ratings.")] = None,
    **options: Any,
) -> Any:
    """Predict the rating of each (user, item) pair."""
    return ratecast.predict(model, pairs, out, ratings=ratings, interval=interval, **options)


@command(flags.TOP, flags.named("unrated"), flags.NEW_ITEMS, flags.READING)
def evaluate(
    model: Model,
    ratings: Annotated[str, typer.Argument(metavar="RATINGS", help="A ratings file, or a dataset.")],
    relevant: Annotated[float | None, option("RATING", "The least liked rating; by default, the model's.")] = None,
    rank_by: RankBy = None,
    **options: Any,
) -> Any:
    """Measure a model's error and its lists on ratings that it did not train on."""
    return ratecast.evaluate(model, ratings, relevant=relevant, rank_by=rank_by, **options)


@command(flags.TOP, flags.NEW_ITEMS, flags.READING)
def similar(
    model: Model,
    item: Annotated[list[str] | None, option("ID", "An item; may be repeated. All by default.")] = None,
    out: OutFile = None,
    **options: Any,
) -> Any:
    """List the items most like an item."""
    return ratecast.similar(model, item or None, out, **options)


@command()
def export(
    model: Model,
    out: OutFolder = None,
    format: Annotated[str, option("NAME", "parquet (the default) or csv.")] = "parquet",
    **options: Any,
) -> Any:
    """Write the users' and the items' vectors, with their ids."""
    return ratecast.export(model, out, format=format, **options)
