"""What a comparison found: the errors, the paired tests, what the features add, and where each model errs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np

from ratecast.config.tune import SPELT
from ratecast.evaluation.comparison import Comparison
from ratecast.evaluation.cuts import GROUPS, SLICES
from ratecast.evaluation.page import BLUE, COLOURS, GREY, Page
from ratecast.evaluation.ranking import METRICS as RANKING
from ratecast.evaluation.statistics import LEAST_SPLITS
from ratecast.evaluation.text import band_name, number, p_value, with_margin

Rows = Sequence[Mapping[str, Any]]


def results_table(results: Rows, popularity: Mapping[str, Any] | None) -> list[dict[str, str]]:
    """Best first."""
    table: list[dict[str, str]] = []
    for row in sorted(results, key=lambda row: (row["rmse"] is None, row["behind_best"] != 0, row["rmse"])):
        cells = {
            "model": row["model"],
            "RMSE": with_margin(row["rmse"], row["rmse_margin"]) or "failed",
            "MAE": number(row["mae"]),
            "behind the best": with_margin(row["behind_best"], row["behind_best_margin"], sign=True) if table else "",
            "p": p_value(row["p"]),
        }
        ranked = {f"nDCG@{popularity['top']}": number(row["ndcg"], 3)} if popularity else {}
        features = ", ".join(row["features"] or ["unknown"]).replace("_", " ")
        table.append(cells | ranked | {"fit, s": number(row["fit_seconds"], 1), "features": features})
    return table


def gains_table(gains: Rows) -> list[dict[str, str]]:
    return [
        {"scored": SLICES[gain["items"]], "test ratings": f"{gain['rows']:,}", "model": gain["model"]}
        | {"change in RMSE": with_margin(gain["difference"], gain["margin"], sign=True), "p": p_value(gain["p"])}
        for gain in gains
    ]


def comparison_report(comparison: Comparison) -> str:
    page, results = Page("Models compared"), comparison.results
    page.paragraph(_method(comparison))
    table = results_table(results, comparison.popularity)
    page.table(table, table[0])
    for row in results:
        if row["failure"]:
            page.paragraph(f"{row['model']} failed: {row['failure']}.")
    _errors(page, sorted((row for row in results if not row["failure"]), key=lambda row: row["rmse"]))
    if comparison.gains:
        page.heading("What the features add")
        page.paragraph("Each level against the same model's level before it. A change below zero is a gain.")
        page.table(gains_table(comparison.gains))
    _rare_items(page, comparison)
    if popularity := comparison.popularity:
        page.heading(f"Top-{popularity['top']} lists")
        page.paragraph(
            f"Over the whole catalogue. A held-out rating of {popularity['relevant']:g} or more is relevant."
        )
        ranked = [*(row for row in results if row["ndcg"] is not None), popularity | {"model": "popularity"}]
        page.table(
            [{"model": row["model"]} | {SPELT.get(name, name): number(row[name]) for name in RANKING} for row in ranked]
        )
    _curves(page, comparison)
    if len(comparison.tests) > 1:
        page.heading("Every pair")
        page.table(
            [
                {"model": test["model"], "against": test["against"]}
                | {"RMSE higher by": with_margin(test["difference"], test["margin"]), "p": p_value(test["p"])}
                for test in comparison.tests
            ]
        )
    page.heading("Settings")
    for entrant in comparison.entrants:
        settings = ", ".join(f"{name} {value}" for name, value in entrant.settings.items() if value is not None)
        if not entrant.builds_on:
            page.paragraph(f"{entrant.label}: {settings if entrant.model else 'predictions from a file, as given'}.")
    return page.html()


def _method(comparison: Comparison) -> str:
    count, first = len(comparison.splits), comparison.splits[0]
    splits = f"{count} {comparison.kind} {'fold' if first.split.folds else 'split'}{'s' * (count > 1)}"
    new_items = f", with all ratings of {first.compare.new_items:.0%} of the items" * bool(first.compare.new_items)
    grouped = "items" if first.compare.new_items else "users"
    source = (
        "the spread between splits, corrected for their overlap"
        if comparison.overlap is not None and count >= LEAST_SPLITS
        else f"the spread between {GROUPS} groups of {grouped}{' and between the repeats' * (count > 1)}"
    )
    return (
        f"Every model met the same {splits} of {comparison.ratings:,} ratings, from seed {first.seed}; a split holds "
        f"out {comparison.test_rows:,.0f}{new_items}. Intervals are 95%, from {source}. Differences are paired, and "
        "their p-values are adjusted for the number of tests. A fit time is the median over the splits."
    )


def _errors(page: Page, rows: Rows) -> None:
    with page.figure("Each model's RMSE, and its distance from the best", 10, 1.1 + 0.32 * len(rows)) as figure:
        panels = {"rmse": "RMSE", "behind_best": "RMSE behind the best, paired"}
        for axes, (key, name) in zip(figure.subplots(1, 2, sharey=True), panels.items(), strict=True):
            margins = [row[f"{key}_margin"] or 0 for row in rows]
            axes.errorbar([row[key] for row in rows], range(len(rows)), xerr=margins, fmt="o", color=BLUE, capsize=3)
            axes.set_yticks(range(len(rows)), [_short(row["model"]) for row in rows])
            axes.set(xlabel=name, ylim=(len(rows) - 0.5, -0.5))
            axes.grid(axis="y", color="#eee")
        axes.axvline(0, color=GREY, linestyle=":")


def _rare_items(page: Page, comparison: Comparison) -> None:
    keys = {"few": "few_ratings_rmse", "none": "no_ratings_rmse"}
    columns = {key: f"{SLICES[part]} ({rows:,})" for part, key in keys.items() if (rows := comparison.rows(part))}
    if columns:
        page.heading("Rarely rated items")
        page.paragraph("RMSE by the item's number of training ratings. In brackets: the test ratings of all splits.")
        page.table(
            [
                {"model": row["model"]}
                | {name: with_margin(row[key], row[f"{key}_margin"]) for key, name in columns.items()}
                for row in comparison.results
            ]
        )


def _curves(page: Page, comparison: Comparison) -> None:
    fitted = {own.label: comparison.outcomes[own.label] for own in comparison.scored if own.model}
    if not fitted:
        return
    looks = ({"color": colour, "linestyle": line} for line, colour in cycle(product(("-", "--", ":"), COLOURS)))
    styles = dict(zip(fitted, looks, strict=False))
    page.heading("Error by activity, and learning curves")
    with page.figure("Test RMSE by activity, and training RMSE by epoch", 10, 4.2 + len(fitted) // 4 * 0.25) as figure:
        *sides, learning = figure.subplots(1, 3)
        for axes, side in zip(sides, ("users", "items"), strict=True):
            lines = []
            for label, outcomes in fitted.items():
                bands = _pooled([band for own in outcomes for band in (own.by_activity or {})[side]])
                lines += axes.plot(list(bands), list(bands.values()), marker="o", markersize=3, **styles[label])
            axes.set(xlabel=f"training ratings of the {side[:-1]}", ylabel="test RMSE")
            axes.tick_params(axis="x", rotation=45)
        for label, outcomes in fitted.items():
            learning.plot(range(1, len(outcomes[0].history) + 1), outcomes[0].history, **styles[label])
        learning.set(xlabel="epoch, on the first split", ylabel="training RMSE")
        figure.legend(lines, map(_short, fitted), loc="outside upper center", ncols=min(len(fitted), 3))


def _pooled(bands: Rows) -> dict[str, float]:
    """Each band's RMSE over all splits."""
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for band in sorted(bands, key=lambda band: band["least"]):
        sums[band_name(band)] += band["rows"], band["rows"] * band["rmse"] ** 2
    return {name: float(squared / rows) ** 0.5 for name, (rows, squared) in sums.items()}


def _short(label: str) -> str:
    return label if len(label) <= 36 else f"…{label[-35:]}"
