"""What the commands return. `--json` prints the same fields."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Result:
    def to_dict(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self) if own.repr}

    def summary(self) -> list[str]:
        """Lines for a person to read, after any that the command line has for this kind of result."""
        return []


@dataclass(frozen=True)
class Prepared(Result):
    """`read = kept + merged + rejected + filtered + seen`. `users` and `items` count those that have ratings."""

    out: str
    read: int
    kept: int
    merged: int
    rejected: int
    filtered: int
    users: int
    items: int
    unrated_items: int
    seen: int = 0
    unrated_users: int = 0


@dataclass(frozen=True, kw_only=True)
class Enriched(Result):
    """`out` and `links` are the files of the facts and of the links. `conflicts` have two uris in the user's links."""

    items: int
    linked: int
    with_facts: int
    facts: int
    conflicts: list[str]
    profile: str
    out: str | None = None
    links: str | None = None
    table: pa.Table | None = field(default=None, repr=False)  # item, property, value
    links_table: pa.Table | None = field(default=None, repr=False)  # item, uri, title, evidence


@dataclass(frozen=True, kw_only=True)
class Scored(Result):
    """Errors over `rows` ratings, overall and per basis. None where nothing was scored."""

    rows: int = 0
    rmse: float | None = None
    mae: float | None = None
    baseline_rmse: float | None = None
    by_basis: dict[str, dict[str, float]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Trained(Scored):
    out: str
    model: str
    preset: str
    split: str | None
    fit_seconds: float
    workers: int
    device: str
    resumed: bool
    ranking_seconds: float = 0.0  # of fitting what recommendations and fold-in need, after the model
    gate: dict[str, Any] | None = None
    history: list[dict[str, float]] = field(repr=False)
    by_activity: dict[str, list[dict[str, Any]]] = field(default_factory=dict, repr=False)
    calibration: dict[str, Any] | None = field(default=None, repr=False)  # of intervals


@dataclass(frozen=True, kw_only=True)
class Tuned(Trained):
    """The winner as `train` reports it, with `out` its folder; and the search. `best` holds the searched settings."""

    trials: int
    failed: int
    best_trial: int
    goal: str
    best_validation_score: float  # of the goal
    best_validation_rmse: float
    best: dict[str, Any]
    config: str
    report: str


@dataclass(frozen=True, kw_only=True)
class Evaluated(Scored):
    seen: int
    merged: int
    rejected: int
    ranking: dict[str, Any] | None = None


@dataclass(frozen=True)
class Rows(Result):
    """Written to `out`, or else held in `table`."""

    rows: int
    out: str | None = None
    table: pa.Table | None = field(default=None, repr=False)

    def to_pandas(self) -> Any:
        if self.table is None:
            raise ValueError(f"The rows were written to {self.out}. Leave `out` out to get them in memory.")
        return self.table.to_pandas()


@dataclass(frozen=True)
class Files(Result):
    out: str
    files: list[str]


@dataclass(frozen=True)
class Submitted(Result):
    """`exit_status` is the job's, and so the command's."""

    job_id: str
    exit_status: int


@dataclass(frozen=True)
class Manifests(Result):
    """Kubernetes objects, and the same as text for `kubectl apply`."""

    stages: list[str]
    manifests: list[dict[str, Any]]
    yaml: str = field(repr=False)


@dataclass(frozen=True)
class Ran(Result):
    """Each stage's result by name. A stage in `skipped` gives the result that it had stored."""

    stages: dict[str, Result]
    skipped: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {"stages": {name: result.to_dict() for name, result in self.stages.items()}, "skipped": self.skipped}
