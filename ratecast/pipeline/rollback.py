"""`rollback`: put a folder's previous model back."""

from dataclasses import dataclass
from typing import Unpack

from ratecast.errors import InputError
from ratecast.pipeline.model_report import write_report
from ratecast.pipeline.request import Options, Path, Request
from ratecast.pipeline.results import Result
from ratecast.storage.location import Location
from ratecast.storage.store import Store, written_at


@dataclass(frozen=True)
class RolledBack(Result):
    """`generation` is now current, in place of `replaced`. `rmse` is from its own holdout."""

    out: str
    generation: str
    replaced: str
    model: str
    rmse: float | None

    def summary(self) -> list[str]:
        score = "" if self.rmse is None else f", RMSE {self.rmse:.4f}"
        return [f"Model in {self.out}: {self.model} of {written_at(self.generation):%Y-%m-%d %H:%M:%S} UTC{score}"]


def rollback(model: Path | None = None, undo: bool = False, **options: Unpack[Options]) -> RolledBack:
    """Make the model before the current one current again; with `undo`, the one that a rollback withdrew."""
    folder = model_folder(Request.of(options), model)
    with Store(folder, "model").rolling_back(undo) as restored:
        write_report(restored)  # first, since a rollback that has taken effect cannot be run again
    manifest = restored.manifest
    replaced, result = manifest["previous" if undo else "withdrawn"], manifest["result"]
    return RolledBack(str(folder), manifest["generation"], replaced, result["model"], result.get("rmse"))


def model_folder(request: Request, given: Path | None) -> Location:
    """As given, or the one that `run` writes."""
    if given is None and request.config.out is None:
        raise InputError("Name the model's folder, or give a config with `out`.")
    return Location.of(request.out(given, "model"))
