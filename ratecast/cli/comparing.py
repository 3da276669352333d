"""The commands that set models side by side."""

from typing import Annotated, Any

import typer

import ratecast
from ratecast.cli import flags
from ratecast.cli.app import Data, OutFolder, command, option

SPLITTING = flags.named("holdout", "split", "cutoff", "last")
DEVICE = flags.named("device")
Folds = Annotated[int | None, option("K", "K folds, in place of a holdout.")]
NewItems = Annotated[float | None, option("SHARE", "Also hold out every rating of this share of the items.")]
Workers = Annotated[int | None, option("N", "Make N fits at once, under Ray.")]


@command(flags.DATA, SPLITTING, DEVICE)
def compare(
    data: Data = None,
    models: Annotated[list[str] | None, option("A,B:PRESET,FILE", "Models, presets or best.yaml files.")] = None,
    out: OutFolder = None,
    repeats: Annotated[int | None, option("N", "5 for a random holdout, else 1.")] = None,
    folds: Folds = None,
    features: Annotated[str | None, option("LEVELS", "Fit with each of ratings,attributes,graph.")] = None,
    new_items: NewItems = None,
    predictions: Annotated[
        list[str] | None, option("NAME=FILE", "Another library's; {split} stands for the number. May be repeated.")
    ] = None,
    ranking: Annotated[bool | None, typer.Option(help="Score top-N lists too (the default), or not.")] = None,
    workers: Workers = None,
    **options: Any,
) -> Any:
    """Fit several models on the same splits, with intervals and paired tests."""
    options |= {"repeats": repeats, "folds": folds, "features": features, "new_items": new_items}
    options |= {"ranking": ranking, "workers": workers}
    return ratecast.compare(data, out, models=",".join(models or []), predictions=predictions, **options)


@command(flags.DATA, SPLITTING)
def split(
    data: Data = None,
    out: OutFolder = None,
    repeats: Annotated[int | None, option("N", "1 by default.")] = None,
    folds: Folds = None,
    new_items: NewItems = None,
    format: Annotated[str, option("NAME", "csv (the default) or parquet.")] = "csv",
    **options: Any,
) -> Any:
    """Write the training and test ratings that `compare` and `train` use, for another library."""
    return ratecast.split(data, out, repeats=repeats, folds=folds, new_items=new_items, format=format, **options)


@command(DEVICE)
def reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER", help="mfsae or fencf.")],
    data: Annotated[
        str, option("DIR", "Holds the datasets' folders, as `fetch` writes them; data by default.")
    ] = "data",
    out: OutFolder = None,
    quick: Annotated[bool, typer.Option("--quick", help="One repeat, and less of the slowest parts.")] = False,
    repeats: Annotated[int | None, option("N", "5 by default, as in the papers.")] = None,
    datasets: Annotated[str, option("A,B:REPEATS", "Only these datasets.")] = "",
    models: Annotated[str, option("A,B", "Only these models.")] = "",
    only: Annotated[str | None, option("PART", "tables or figures.")] = None,
    graph: Annotated[list[str] | None, option("SOURCE", "As for `enrich`; DIR/dbpedia's files by default.")] = None,
    workers: Workers = None,
    **options: Any,
) -> Any:
    """Run a paper's experiments, and set the published values beside ours."""
    options |= {"repeats": repeats, "datasets": datasets, "models": models, "only": only, "workers": workers}
    return ratecast.reproduce(paper, data, out, quick=quick, graph=graph, **options)
