"""The `tune` section."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ratecast.config.base import Section, listed
from ratecast.config.space import Choice, Range

SPELT = {"rmse": "RMSE", "ndcg": "nDCG", "map": "MAP"}


def _dimension(given: Any) -> Any:
    """A list is a choice, and one value a choice of one. Deciding here gives one error, not one for each form."""
    if isinstance(given, Range | Choice):
        return given
    if isinstance(given, dict) and "choices" not in given:
        return Range.model_validate(given)
    return Choice.model_validate(given if isinstance(given, dict) else {"choices": listed(given)})


class Tune(Section):
    trials: int | None = Field(None, ge=1, le=10_000)  # 20 unless `seconds` is given
    seconds: float | None = Field(None, gt=0)
    validation: float = Field(0.1, gt=0, lt=1)  # of the training share
    space: dict[str, Annotated[Range | Choice, BeforeValidator(_dimension)]] = Field({})
    goal: Literal["rmse", "ndcg", "precision", "recall", "map", "coverage"] = "rmse"
    method: Literal["bayesian", "random"] = "bayesian"
    early_stopping: bool = True
    parallel: int | None = Field(None, ge=1)  # trials at once
    gpu_share: float = Field(1, ge=0.01, le=1)  # of a GPU, for each trial

    @property
    def goal_name(self) -> str:
        return SPELT.get(self.goal, self.goal)
