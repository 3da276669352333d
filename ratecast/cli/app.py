"""How a function becomes a command."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

import ratecast
from ratecast.cli import flags

app = typer.Typer(
    help="Ratings in, a model out that predicts ratings and recommends items.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[str | None, typer.Argument(metavar="DATA", help="A ratings file, folder, glob or URI, or a dataset.")]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A model folder.")]
ConfigFile = Annotated[str | None, typer.Argument(metavar="CONFIG", help="A YAML config.")]
OutFolder = Annotated[str | None, typer.Option(metavar="DIR", help="The folder to write.")]
OutFile = Annotated[str | None, typer.Option(metavar="FILE", help="A .csv or .parquet file; printed if not given.")]


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def command(*groups: list[inspect.Parameter]) -> Callable[[Callable[..., Any]], None]:
    """Register a function as a command. The shared flags reach it as `**options`, and its result is printed."""

    def register(function: Callable[..., Any]) -> None:
        def call(json: bool | None, set: list[str] | None, **arguments: Any) -> None:
            from ratecast.cli.printing import show
            from ratecast.config import parse_assignment

            result = function(set=dict(map(parse_assignment, set or [])), **arguments)
            show(result, bool(json))
            raise typer.Exit(getattr(result, "exit_status", 0))

        *own, _options = inspect.signature(function).parameters.values()
        parameters = [*own, *(flag for group in (*groups, flags.COMMON) for flag in group)]
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(function.__name__, help=function.__doc__)(call)

    return register


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ratecast {ratecast.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass
