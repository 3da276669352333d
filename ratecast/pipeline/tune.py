"""`tune`: search for a model's settings on validation data, then train and score the winner."""

from collections import Counter
from dataclasses import replace
from typing import Any, Unpack

import pyarrow as pa
import yaml

from ratecast import __version__, models
from ratecast.config import Config
from ratecast.config.tune import Tune
from ratecast.dataset.folder import Dataset
from ratecast.dataset.splits import split_kind
from ratecast.errors import InputError
from ratecast.evaluation.runs import key_of
from ratecast.pipeline.engines import load_engine
from ratecast.pipeline.gate import check_data
from ratecast.pipeline.portable import absolute_paths
from ratecast.pipeline.prepare import ready_dataset
from ratecast.pipeline.request import Path, Request, Source, TuneOptions
from ratecast.pipeline.results import Tuned
from ratecast.pipeline.running import REPORT, check_folder
from ratecast.pipeline.stages import current_dataset, current_model
from ratecast.pipeline.train import trained
from ratecast.pipeline.written import Written
from ratecast.progress import log
from ratecast.search.plan import Search
from ratecast.search.report import search_report, trial_rows
from ratecast.search.space import SearchSpace
from ratecast.search.table import Table
from ratecast.storage.location import Location
from ratecast.storage.locks import exclusive
from ratecast.storage.store import Generation, Store

TRIALS, BEST = "trials.csv", "best.yaml"
TABLES = ".ratecast-searches"


def tune(data: Source = None, out: Path | None = None, **options: Unpack[TuneOptions]) -> Tuned:
    """Write `model`, `best.yaml`, `trials.csv` and `report.html` into the folder `out`.

    Trials that an earlier call finished, with the same data and settings, count and are not run again.
    """
    request = Request.of(options, data)
    request = replace(request, config=request.config.model_copy(update={"tune": request.config.tune or Tune()}))
    folder = Location.of(request.out(out, ""))
    check_search(request.config, folder)
    with exclusive(folder, "run"):
        dataset = ready_dataset(request) or current_dataset(request, folder)[0]
        return search_and_train(request, folder, dataset)[1]


def check_search(config: Config, out: Location) -> None:
    """What would otherwise fail only after the data is prepared, or after the last trial."""
    SearchSpace.of(config)
    load_engine("ray_app.engine").check_request(config, out)
    check_folder(out, [TRIALS, BEST, REPORT])
    Store(out / "model", "model").check_writable()


def search_and_train(request: Request, out: Location, dataset: Dataset) -> tuple[Generation, Tuned, bool]:
    """Also whether all of it had been done before. The caller holds the folder's lock."""
    config, space = request.config, SearchSpace.of(request.config)
    split_kind(config.split, dataset)
    check_data(config, out / "model", dataset)
    file = out / TABLES / f"{_key(config, space, dataset)}.json"
    search = Search(config, dataset.generation, Table(file))
    earlier = len(search.table.trials)
    if not search.is_over:
        log.info(f"Searching {', '.join(space.dimensions)}{f'; {earlier} trials are done already' * bool(earlier)}")
        with load_engine("ray_app.engine").open_engine(config, out) as engine:
            engine.tune(search)
    table, written = Table(file), Written(out / TRIALS)
    written.write(out / TRIALS, pa.Table.from_pylist(trial_rows(table.trials, search.settings.goal)))
    if table.best is None:
        file.delete()  # the cause may be outside the config, and mended by the next run
        causes = Counter(trial.failure or trial.status for trial in table.trials).most_common(3)
        raise InputError(f"No trial finished. {'; '.join(f'{cause} ({times})' for cause, times in causes)}.")

    assert table.best.score is not None and table.best.rmse is not None
    chosen = space.model_at(table.best.preset, table.best.point)
    chosen = chosen.model_copy(update=models.resolve(chosen)[1].model_dump(mode="json"))
    winner = replace(request, config=config.model_copy(update={"model": chosen, "tune": None}))
    model, was_trained = current_model(winner, out, dataset)
    result = Tuned(
        **vars(trained(model)),
        trials=len(table.trials),
        failed=sum(trial.status == "failed" for trial in table.trials),
        best_trial=table.best.number,
        goal=search.settings.goal,
        best_validation_score=table.best.score,
        best_validation_rmse=table.best.rmse,
        best=table.best.point,
        config=str(out / BEST),
        report=str(out / REPORT),
    )
    result = replace(result, resumed=result.resumed or earlier > 0)
    written.write_text(out / BEST, yaml.safe_dump(_to_train_again(winner.config, dataset), sort_keys=False))
    written.write_text(out / REPORT, search_report(space, table, search.settings, result.to_dict()))
    return model, result, was_trained and earlier == len(table.trials)


def _key(config: Config, space: SearchSpace, dataset: Dataset) -> str:
    """Stands for all that a trial's score depends on. Each key has its own table, so a changed setting loses none."""
    deciding: Any = {"seed": True, "split": True, "tune": {"validation", "goal"}}
    if config.tune and config.tune.goal != "rmse":
        deciding |= {"ranking": True} | ({} if config.rank_by == "blend" else {"recommend": {"rank_by"}})
    identity = [
        __version__,
        dataset.fingerprint(),
        config.model_dump(mode="json", include=deciding),
        [space.model.name, space.model.preset, models.resolve(space.model)[1].model_dump(mode="json")],
        {name: dimension.model_dump() for name, dimension in space.dimensions.items()},
    ]
    return key_of(identity)


def _to_train_again(config: Config, dataset: Dataset) -> dict[str, Any]:
    """No engine's settings: they do not change the model, and may hold secrets."""
    tree = absolute_paths(config) | {"seed": config.seed, "model": config.model.model_dump(mode="json")}
    if config.data.ratings is None or dataset.manifest["inputs"] is None:  # some of the input has no file
        tree |= {"data": {"ratings": dataset.generation.folder.parent.uri}, "features": None}
    return {
        name: tree[name]
        for name in ("seed", "data", "features", "split", "model", "training", "ranking")
        if tree.get(name) is not None
    }
