"""What the runs of a comparison add up to: a row for each entrant, and the paired tests."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

import numpy as np

from ratecast.config import Config
from ratecast.evaluation.cuts import SLICES
from ratecast.evaluation.entrants import Entrant
from ratecast.evaluation.ranking import METRICS as RANKING
from ratecast.evaluation.runs import Outcome
from ratecast.evaluation.statistics import Metric, errors_of, estimate, holm

ERRORS: dict[str, tuple[Metric, str]] = {  # each one's metric, and which of SLICES it is of
    "rmse": ("rmse", "all"),
    "mae": ("mae", "all"),
    "few_ratings_rmse": ("rmse", "few"),
    "no_ratings_rmse": ("rmse", "none"),
}


@dataclass(frozen=True)
class Comparison:
    entrants: list[Entrant]
    outcomes: dict[str, list[Outcome]]  # by label, one for each split
    splits: list[Config]
    kind: str  # of split
    ratings: int

    @cached_property
    def scored(self) -> list[Entrant]:
        """Those that finished every split. A mean over fewer would not be a fair one."""
        return [own for own in self.entrants if not any(outcome.failure for outcome in self.outcomes[own.label])]

    @cached_property
    def test_rows(self) -> float:
        return self.rows("all") / len(self.splits)

    @cached_property
    def overlap(self) -> float | None:
        return self.test_rows / (self.ratings - self.test_rows) if self.kind == "random" else None

    def rows(self, part: str) -> int:
        """Test ratings in one of SLICES, over all splits."""
        return int(self._sums(self.scored[0].label, part)[:, 0].sum())

    @cached_property
    def results(self) -> list[dict[str, Any]]:
        """In the order given. Each is tested against the one with the lowest RMSE."""
        rows = [self._result(entrant) for entrant in self.entrants]
        best = min((row for row in rows if not row["failure"]), key=lambda row: row["rmse"])
        tests = {test["model"]: test for test in self.tests if best["model"] == test["against"]}
        for row in rows:
            test = tests.get(row["model"], {"difference": 0.0} if row is best else {})
            row |= {"behind_best": test.get("difference"), "behind_best_margin": test.get("margin"), "p": test.get("p")}
        return rows

    @cached_property
    def tests(self) -> list[dict[str, Any]]:
        """Each entrant against each that has a lower RMSE."""
        means = {own.label: fmean(errors_of(sums)["rmse"] for sums in self._sums(own.label)) for own in self.scored}
        order = sorted(means, key=means.__getitem__)
        return _adjusted([self._paired(worse, better) for at, better in enumerate(order) for worse in order[at + 1 :]])

    @cached_property
    def gains(self) -> list[dict[str, Any]]:
        """What each level of features changes in each slice's RMSE, from the level before."""
        labels = {entrant.label for entrant in self.scored}
        return _adjusted(
            [
                {"items": part, "rows": self.rows(part)} | self._paired(entrant.label, entrant.builds_on, part)
                for part in SLICES
                for entrant in self.scored
                if entrant.builds_on and entrant.builds_on in labels and self.rows(part)
            ]
        )

    @cached_property
    def popularity(self) -> dict[str, Any] | None:
        """The ranking metrics of best-sellers, with the settings that they were measured by."""
        for entrant in self.scored:
            if found := [outcome.ranking for outcome in self.outcomes[entrant.label] if outcome.ranking]:
                means = {name: fmean(own["popularity"][name] for own in found) for name in RANKING}
                return {"top": found[0]["top"], "relevant": found[0]["relevant"]} | means
        return None

    def run_rows(self) -> list[dict[str, Any]]:
        rows = []
        for entrant in self.entrants:
            for number, (split, own) in enumerate(zip(self.splits, self.outcomes[entrant.label], strict=True), 1):
                rows.append(
                    {"model": entrant.label, "split": number, "seed": split.seed}
                    | {"fold": split.split.fold if split.split.folds else None}
                    | {"rows": int(sum(own.sums["all"][0])) if own.sums else None}
                    | (errors_of(own.sums["all"]) if own.sums else {"rmse": None, "mae": None})
                    | {name: own.ranking and own.ranking[name] for name in RANKING}
                    | {"fit_seconds": own.fit_seconds, "failure": own.failure}
                )
        return rows

    def _result(self, entrant: Entrant) -> dict[str, Any]:
        outcomes = self.outcomes[entrant.label] if entrant in self.scored else []
        row: dict[str, Any] = {"model": entrant.label}
        for name, (metric, part) in ERRORS.items():
            found = estimate(self._sums(entrant.label, part), metric, self.overlap) if outcomes else None
            row |= {name: found and found.mean, f"{name}_margin": found and found.margin}
        ranked = [outcome.ranking for outcome in outcomes if outcome.ranking]
        times = [outcome.fit_seconds for outcome in outcomes if outcome.fit_seconds is not None]
        return row | {
            **{name: fmean(own[name] for own in ranked) if ranked else None for name in RANKING},
            "fit_seconds": median(times) if times else None,
            "features": None if entrant.features is None else ["ratings", *entrant.features],
            "failure": next((own.failure for own in self.outcomes[entrant.label] if own.failure), None),
        }

    def _paired(self, label: str, against: str, part: str = "all") -> dict[str, Any]:
        found = estimate(self._sums(label, part), "rmse", self.overlap, minus=self._sums(against, part))
        assert found
        return {"model": label, "against": against, "difference": found.mean, "margin": found.margin, "p": found.p}

    def _sums(self, label: str, part: str = "all") -> np.ndarray:
        return self._arrays[label, part]

    @cached_property
    def _arrays(self) -> dict[tuple[str, str], np.ndarray]:
        return {
            (own.label, part): np.array([outcome.sums[part] for outcome in self.outcomes[own.label]])
            for own in self.scored
            for part in SLICES
        }


def _adjusted(tests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [test | {"p": p} for test, p in zip(tests, holm([test["p"] for test in tests]), strict=True)]
