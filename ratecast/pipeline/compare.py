"""`compare`: several models on the same splits, with intervals and paired tests."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import pyarrow as pa

from ratecast.config import Config
from ratecast.dataset.folder import FACTS, Dataset
from ratecast.dataset.splits import split_kind
from ratecast.errors import InputError
from ratecast.evaluation.comparison import Comparison
from ratecast.evaluation.comparison_report import comparison_report, gains_table, results_table
from ratecast.evaluation.cuts import Cut, split_configs
from ratecast.evaluation.entrants import Entrant, listed_entrants, with_features
from ratecast.evaluation.outside import read_predictions
from ratecast.evaluation.runs import Outcome, Run
from ratecast.evaluation.text import aligned
from ratecast.parallel.group import Group
from ratecast.pipeline.prepare import build_dataset, ready_dataset
from ratecast.pipeline.request import Path, Request, Source
from ratecast.pipeline.results import Result
from ratecast.pipeline.running import REPORT, RESULTS, RUNS, FitOptions, SplitOptions, claimed, make_runs, with_settings
from ratecast.pipeline.stages import current_dataset
from ratecast.progress import log
from ratecast.storage.location import Location

EACH_RUN = "runs.csv"
NUMBER = "{split}"  # in the name of a file of predictions
REPEATS = 5


class CompareOptions(SplitOptions, FitOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class Compared(Result):
    """`results` has a row for each model, `tests` for each pair, and `gains` for each added level of features."""

    out: str
    report: str
    split: str
    splits: int
    resumed: bool
    results: list[dict[str, Any]]
    tests: list[dict[str, Any]]
    gains: list[dict[str, Any]]
    popularity: dict[str, Any] | None

    def summary(self) -> list[str]:
        lines = aligned(results_table(self.results, self.popularity))
        lines += [f"{row['model']} failed: {row['failure']}" for row in self.results if row["failure"]]
        if self.popularity:
            lines.append(f"Popularity has nDCG@{self.popularity['top']} {self.popularity['ndcg']:.3f}")
        if self.gains:
            lines += ["", *aligned(gains_table(self.gains))]
        splits = f"{self.splits} {self.split} split{'s' * (self.splits > 1)}"
        return [*lines, f"Means and 95% intervals over {splits}. Report in {self.report}"]


def compare(
    data: Source = None,
    out: Path | None = None,
    *,
    models: str | Sequence[Path | Mapping[str, Any]] | None = None,
    predictions: Mapping[str, Path] | Sequence[str] | None = None,
    repeats: int | None = None,
    folds: int | None = None,
    features: str | Sequence[str] | None = None,
    new_items: float | None = None,
    ranking: bool | None = None,
    **options: Unpack[CompareOptions],
) -> Compared:
    """Write `results.csv`, `runs.csv` and `report.html` into the folder `out`.

    Each of `models` is NAME, NAME:PRESET, a YAML file or a `model` section. `predictions` names files that another
    library made for the same splits. Fits that an earlier call finished are not made again.
    """
    own = {"models": models or None, "predictions": _named(predictions), "features": features, "ranking": ranking}
    request = Request.of(with_settings(options, repeats, folds, new_items, own), data)
    config, folder = request.config, Location.of(request.out(out, ""))
    entrants = listed_entrants(config)
    with claimed(folder, [RESULTS, EACH_RUN, REPORT], config) as written:
        dataset = ready_dataset(request) or current_dataset(request, folder)[0]
        is_for_one = any(NUMBER not in file for file in config.compare.predictions.values())
        splits = split_configs(config, dataset, 1 if is_for_one else REPEATS)
        entrants = with_features(entrants, config.compare.features, dataset)
        outcomes = _score_predictions(config.compare.predictions, splits, dataset)

        runs = _runs(entrants, splits, dataset, folder)
        earlier = make_runs((run for own in zip(*runs.values(), strict=True) for run in _by_level(own)), config, folder)
        entrants += [Entrant(label, None) for label in outcomes]
        outcomes |= {label: [run.outcome() or Outcome() for run in own] for label, own in runs.items()}
        kind = str(split_kind(config.split, dataset))
        comparison = Comparison(entrants, outcomes, splits, kind, dataset.manifest["counts"]["kept"])
        if not comparison.scored:
            failures = {label: next(one.failure for one in own if one.failure) for label, own in outcomes.items()}
            raise InputError(f"No model finished. {'; '.join(map(': '.join, failures.items()))}. Lower model.rate.")

        flat = [row | {"features": "+".join(row["features"] or [])} for row in comparison.results]
        written.write(folder / RESULTS, pa.Table.from_pylist(flat))
        written.write(folder / EACH_RUN, pa.Table.from_pylist(comparison.run_rows()))
        written.write_text(folder / REPORT, comparison_report(comparison))
    return Compared(
        out=str(folder),
        report=str(folder / REPORT),
        split=kind,
        splits=len(splits),
        resumed=earlier > 0,
        results=comparison.results,
        tests=comparison.tests,
        gains=comparison.gains,
        popularity=comparison.popularity,
    )


def _named(predictions: Mapping[str, Path] | Sequence[str] | None) -> Mapping[str, Path] | None:
    """From NAME=FILE, or a file that is its own name."""
    if predictions is None or isinstance(predictions, Mapping):
        return predictions
    named: dict[str, str] = {}
    for text in map(str, [predictions] if isinstance(predictions, str | os.PathLike) else predictions):
        name, file = text.split("=", 1) if "=" in text.partition("/")[0] else (text, text)
        if named.setdefault(name, file) != file:
            raise InputError(f"Two of --predictions are named '{name}'. Give each its own name, as NAME=FILE.")
    return named


def _score_predictions(files: Mapping[str, str], splits: list[Config], dataset: Dataset) -> dict[str, list[Outcome]]:
    outcomes: dict[str, list[Outcome]] = {label: [] for label in files}
    for file in files.values():
        if len(splits) > 1 and NUMBER not in file:
            raise InputError(
                f"There are {len(splits)} splits, and {file} is for one. Put {NUMBER} where its number is."
            )
    for number, split in enumerate(splits if files else [], 1):
        cut = Cut(dataset, split, Group())
        for label, file in files.items():
            predicted = read_predictions(file.replace(NUMBER, str(number)), split.data, cut.held, *cut.ids())
            outcomes[label].append(Outcome(cut.error_sums(predicted)))
    return outcomes


def _runs(entrants: list[Entrant], splits: list[Config], dataset: Dataset, out: Location) -> dict[str, list[Run]]:
    """By label."""
    sources = {"graph": (dataset.generation, dataset.fingerprint())}
    if any(entrant.level == "attributes" for entrant in entrants) and dataset.generation.files(FACTS):
        plain = _without_facts(dataset, out / RUNS / "dataset")
        sources["attributes"] = plain.generation, plain.fingerprint()

    def run(entrant: Entrant, number: int, split: Config) -> Run:
        assert entrant.model
        source = sources.get(entrant.level, sources["graph"])
        return Run(f"{entrant.label}, split {number}", *source, split, entrant.model, entrant.level, out / RUNS)

    return {own.label: [run(own, number, split) for number, split in enumerate(splits, 1)] for own in entrants}


def _by_level(runs: Sequence[Run]) -> list[Run]:
    """Those that share a dataset, and then a problem, come together."""
    return sorted(runs, key=lambda run: run.level)


def _without_facts(dataset: Dataset, out: Location) -> Dataset:
    """The LSI vectors blend the facts with the item table's words, so they have to be made again."""
    log.info("Preparing the data again without its facts, for the level 'attributes'")
    nothing = pa.table({name: pa.array([], pa.string()) for name in ("item", "property", "value")})
    made = dataset.manifest["config"]
    settings = {"features": made["features"], "data.shards": made["data"]["shards"], "data.min_coverage": 0}
    return build_dataset(Request.of({"facts": nothing, "set": settings}, dataset.generation.folder.parent.uri), out)
