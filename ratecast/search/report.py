"""What a search found: its convergence, each setting's effect, and every trial."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ratecast.config.space import Choice
from ratecast.config.tune import Tune
from ratecast.evaluation.page import BLUE, GREY, ORANGE, Page
from ratecast.search.space import SearchSpace
from ratecast.search.table import Table, Trial

COLUMNS = 4  # of the settings' plots


def trial_rows(trials: Sequence[Trial], goal: str) -> list[dict[str, Any]]:
    return [
        {
            "trial": trial.number,
            "status": trial.status,
            "validation_rmse": None if trial.score is None or trial.rmse is None else round(trial.rmse, 6),
            f"validation_{goal}": None if trial.score is None else round(trial.score, 6),
            "epochs_run": trial.epochs,
            "seconds": round(trial.seconds, 2),
            "preset": trial.preset,
            **trial.point,
            "failure": trial.failure,
        }
        for trial in sorted(trials, key=lambda trial: trial.number)
    ]


def search_report(space: SearchSpace, table: Table, settings: Tune, result: Mapping[str, Any]) -> str:
    best, trials = table.best, sorted(table.trials, key=lambda trial: trial.number)
    assert best
    goal = f"validation {settings.goal_name}"
    page = Page(f"Search for {space.model.name}'s settings")
    default = "failed" if trials[0].score is None else f"scored {trials[0].score:.4f}"
    page.paragraph(
        f"Trial {best.number} of {len(trials)} is the best, with a {goal} of {best.score:.4f}; the default "
        f"preset {default}. The search took {table.seconds:,.0f} s."
    )
    if result["rmse"] is not None:
        page.paragraph(
            f"Trained again with the validation ratings, it scores RMSE {result['rmse']:.4f} and MAE "
            f"{result['mae']:.4f} on {result['rows']:,} test ratings that no trial saw. Offsets alone score "
            f"{result['baseline_rmse']:.4f}."
        )
    page.table([{"preset": best.preset, **best.point}])

    page.heading("Convergence")
    scored = [trial for trial in trials if trial.score is not None]
    with page.figure(f"The best {goal} after each trial", 10, 3.8) as figure:
        axes = figure.subplots()
        varied = [trial for trial in trials if trial.preset == space.model.preset]
        so_far = np.fmin.accumulate([trial.rungs[-1] if trial.status == "complete" else np.nan for trial in varied])
        axes.step(
            [trial.number for trial in varied], np.abs(list(so_far)), where="post", color=BLUE, label="best so far"
        )
        if trials[0].score is not None:
            axes.axhline(trials[0].score, color=GREY, linestyle=":", label="default preset")
        _scatter(axes, scored, [trial.number for trial in scored], best)
        axes.set(xlabel="trial", ylabel=goal)
        axes.locator_params(axis="x", integer=True)
        figure.legend(loc="outside upper center", ncols=6)

    page.heading("Each setting's effect")
    page.paragraph("A trial that was stopped early is shown at the score it had reached, after fewer epochs.")
    rows = math.ceil(len(space.dimensions) / COLUMNS)
    with page.figure(f"The {goal} against each setting", 10, 2.6 * rows) as figure:
        grid = list(figure.subplots(rows, COLUMNS, squeeze=False).flat)
        for axes, name in zip(grid, space.dimensions, strict=False):
            _effect(axes, space, name, scored, best)
        for axes in grid[len(space.dimensions) :]:
            axes.remove()
        figure.supylabel(goal, fontsize="medium")

    page.heading("Trials")
    listed = trial_rows(trials, settings.goal)
    page.table(listed, listed[trials.index(best)])
    return page.html()


def _effect(axes: Any, space: SearchSpace, name: str, scored: list[Trial], best: Trial) -> None:
    dimension = space.dimensions[name]
    if isinstance(dimension, Choice):
        places = [space.position(name, trial.point[name]) for trial in scored]
        axes.set_xticks(range(len(dimension.choices)), map(str, dimension.choices), rotation=40, ha="right")
        axes.set_xlim(-0.5, len(dimension.choices) - 0.5)
    else:
        places = [trial.point[name] for trial in scored]
        if dimension.log:
            axes.set_xscale("log")
            ticks = np.geomspace(dimension.low, dimension.high, 4)
            axes.set_xticks(ticks, [f"{float(f'{tick:.2g}'):g}" for tick in ticks])
            axes.minorticks_off()
    _scatter(axes, scored, places, best)
    axes.set_xlabel(name)


def _scatter(axes: Any, trials: list[Trial], places: Sequence[float | None], best: Trial) -> None:
    """The worst few are drawn at the edge, or they would flatten the rest."""
    errors = np.array([trial.rungs[-1] for trial in trials])
    ceiling = np.quantile(errors, 0.7) + 1.5 * (np.quantile(errors, 0.7) - errors.min())
    complete = np.array([trial.status == "complete" for trial in trials])
    kinds: dict[str, Any] = {
        "stopped early": (~complete & (errors <= ceiling), {"marker": "o", "facecolors": "none", "edgecolors": GREY}),
        "complete": (complete & (errors <= ceiling), {"marker": "o", "color": BLUE}),
        "off the scale": (errors > ceiling, {"marker": "^", "color": GREY}),
        "best": (np.array([trial is best for trial in trials]), {"marker": "*", "color": ORANGE, "s": 160}),
    }
    for label, (chosen, style) in kinds.items():
        if chosen.any():
            axes.scatter(np.array(places, float)[chosen], abs(errors[chosen].clip(max=ceiling)), label=label, **style)
