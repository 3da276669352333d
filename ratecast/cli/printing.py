"""Results for a person to read."""

import json
import sys
from typing import Any

from ratecast.evaluation.text import in_columns
from ratecast.pipeline.results import (
    Enriched,
    Evaluated,
    Files,
    Manifests,
    Prepared,
    Ran,
    Result,
    Rows,
    Scored,
    Submitted,
    Trained,
    Tuned,
)


def show(result: Result, as_json: bool) -> None:
    if as_json:
        table = result.table if isinstance(result, Rows | Enriched) and result.out is None else None
        held = {} if table is None else {"table": table.to_pylist()}
        print(json.dumps(result.to_dict() | held, default=str))
        return
    match result:
        case Ran():
            for stage in result.stages.values():
                show(stage, as_json)
        case Enriched() if result.out is None:
            _show_table(result.table)
        case Enriched():
            print(f"Links in {result.links}: {result.linked:,} of {result.items:,} items")
            print(f"Facts in {result.out}: {result.facts:,} about {result.with_facts:,} items")
        case Prepared():
            print(f"Dataset in {result.out}: {result.kept:,} ratings, {result.users:,} users, {result.items:,} items")
        case Trained():
            if isinstance(result, Tuned):
                best = f"trial {result.best_trial}, validation RMSE {result.best_validation_rmse:.4f}"
                best += f", {result.goal} {result.best_validation_score:.4f}" * (result.goal != "rmse")
                print(f"Best of {result.trials}: {best}. Settings in {result.config}, report in {result.report}")
            _show_scores(result, f"held-out ratings ({result.split} split)")
            times = f"fitted in {result.fit_seconds:.1f} s, and its ranking in {result.ranking_seconds:.1f} s"
            print(f"Model in {result.out}: {result.model}, {times}")
        case Evaluated():
            _show_scores(result, "ratings")
            if result.seen:
                print(f"Left out {'' if result.rows else 'all '}{result.seen:,} ratings that the model trained on")
            if result.seen and not result.rows:
                print("Give it newer ratings, or train with --no-refit, which leaves the holdout to score on")
        case Rows() if result.table is not None:
            _show_table(result.table)
        case Rows():
            print(f"{result.rows:,} rows in {result.out}")
        case Submitted():
            ending = f"failed with status {result.exit_status}" if result.exit_status else "is done"
            print(f"Job {result.job_id} {ending}")
        case Manifests():
            sys.stdout.write(result.yaml)
        case Files():
            print(f"In {result.out}: {', '.join(result.files)}")
    for line in result.summary():
        print(line)


def _show_scores(result: Scored, what: str) -> None:
    form = _fixed(4, result.baseline_rmse or 0)
    line = "RMSE {rmse:{form}} (baseline {baseline_rmse:{form}}), MAE {mae:{form}} on {rows:,}"
    if result.rows:
        print(line.format(**vars(result), form=form), what)
    if set(result.by_basis) - {"known"}:
        for basis, scores in result.by_basis.items():
            print(f"  {basis:<8} ", line.format(**scores, form=form))


def _show_table(table: Any) -> None:
    columns = [
        [name, *_cells(name, own.to_pylist())] for name, own in zip(table.column_names, table.columns, strict=True)
    ]
    sys.stdout.writelines(f"{line}\n" for line in in_columns(columns))


def _cells(name: str, values: list[Any]) -> list[str]:
    size = max((abs(own) for own in values if isinstance(own, float)), default=0)
    form = "#.3g" if name == "score" else _fixed(2, size)
    return [format(own, form) if isinstance(own, float) else "" if own is None else str(own) for own in values]


def _fixed(places: int, size: float) -> str:
    """A format for numbers of about that size: so many decimal places, unless those would show too little or much."""
    return ".4g" if 0 < size < 10 ** (1 - places) or size >= 1e9 else f".{places}f"
