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
    line = "RMSE {rmse:.4f} (baseline {baseline_rmse:.4f}), MAE {mae:.4f} on {rows:,}"
    if result.rows:
        print(line.format(**vars(result)), what)
    if set(result.by_basis) - {"known"}:
        for basis, scores in result.by_basis.items():
            print(f"  {basis:<8} ", line.format(**scores))


def _show_table(table: Any) -> None:
    columns = [
        [name, *(_cell(value, name) for value in column.to_pylist())]
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    sys.stdout.writelines(f"{line}\n" for line in in_columns(columns))


def _cell(value: Any, name: str) -> str:
    if isinstance(value, float):
        return format(value, "#.3g" if name == "score" else ".2f")
    return "" if value is None else str(value)
