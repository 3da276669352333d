"""What `compare`, `split` and `reproduce` share: options, an output folder, and runs made here or over Ray."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Any

from ratecast.config import Config
from ratecast.errors import InputError
from ratecast.evaluation.runs import Run, Runner
from ratecast.parallel.devices import local_device
from ratecast.pipeline.engines import load_engine
from ratecast.pipeline.request import DataOptions, Options
from ratecast.pipeline.written import Written
from ratecast.progress import log
from ratecast.storage.location import Location
from ratecast.storage.store import Store

RUNS, RESULTS, REPORT = ".ratecast-runs", "results.csv", "report.html"


class FitOptions(Options, total=False):
    device: str
    workers: int


class SplitOptions(DataOptions, total=False):
    split: str
    holdout: float
    cutoff: str | float | date
    last: int


def with_settings(
    options: Mapping[str, Any], repeats: int | None, folds: int | None, new_items: float | None, own: Mapping[str, Any]
) -> dict[str, Any]:
    """The options, with these keywords as config keys. `own` are further keys of the `compare` section."""
    if folds is not None and options.get("holdout") is not None:
        raise InputError("Give --folds or --holdout, not both: K folds each hold out one K-th.")
    given = {"split.folds": folds, "compare.repeats": repeats, "compare.new_items": new_items}
    given |= {f"compare.{name}": value for name, value in own.items()}
    settings = {key: value for key, value in given.items() if value is not None}
    return {**options, "set": {**(options.get("set") or {}), **settings}}


def check_folder(out: Location, names: Sequence[str]) -> None:
    """None of these files in `out` may be the user's own."""
    if out.exists() and not out.is_folder():
        raise InputError(f"{out} is a file. Give --out a new folder.")
    Written(out / names[0]).check_replaceable(names)


@contextmanager
def claimed(out: Location, names: Sequence[str], config: Config) -> Iterator[Written]:
    """Check what can be checked before any data is read, and lock the folder. The files appear when the block ends."""
    if _uses_ray(config):
        load_engine("ray_app.engine").check_request(config.model_copy(update={"tune": None}), out)
    else:
        local_device(config.training.device)
    written = Written(out / names[0])
    with written.together():
        written.check_replaceable(names)
        yield written


def make_runs(runs: Iterable[Run], config: Config, out: Location) -> int:
    """Make those that have no stored outcome, and return how many had one."""
    distinct = {run.key: run for run in runs}.values()
    pending = [run for run in distinct if run.outcome() is None]
    for run in pending:
        Store(run.folder / run.key, "checkpoint").sweep()
    if earlier := len(distinct) - len(pending):
        log.info(f"{earlier} of {len(distinct)} fits are done already")
    if pending and _uses_ray(config):
        at_once = config.training.workers and min(config.training.workers, len(pending))
        # A cluster only has to have room for one of them.
        training = config.training.model_copy(update={"workers": None if config.ray.address else at_once})
        sized = config.model_copy(update={"tune": None, "training": training})
        with load_engine("ray_app.engine").open_engine(sized, out) as engine:
            engine.session.call("ray_app.compare:run", pending, sized, at_once)
    elif pending:
        runner = Runner(local_device(config.training.device))
        for done, run in enumerate(pending, 1):
            run.finish(runner(run), done, len(pending))
    return earlier


def _uses_ray(config: Config) -> bool:
    return config.training.workers is not None or config.ray.address is not None
