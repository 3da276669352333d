"""A search under Ray Tune, with ASHA to stop poor trials early."""

import math
import os
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

from ratecast import models
from ratecast.errors import RatecastError
from ratecast.search.plan import Search
from ratecast.search.runner import REDUCTION, RUNGS, Runner
from ratecast.search.table import Trial
from ray_app.capacity import Workers, room_for, sized, wait_for
from ray_app.failures import failure_cause
from ray_app.joining import Meeting
from ray_app.trials import Order, Trials

SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # the search keeps its own table
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # a failed trial has no error to report
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",
}
MOST_AT_ONCE = 8  # by default: trials that run together cannot learn from each other


def run(search: Search, scratch: Path) -> None:
    os.environ.update(SETTINGS)
    config, settings = search.config, search.settings
    workers = wait_for(sized(config), config.ray)
    fitting = max(1, room_for(workers) // workers.count)
    parallel = settings.parallel or min(fitting, MOST_AT_ONCE, math.ceil(search.budget / 3))
    workers = sized(config, side_by_side=parallel)
    meeting = Meeting(None if config.ray.address else str(scratch / "store"), config.ray.stall_seconds)
    proposer = _Proposer(search, workers, meeting)
    tuning = tune.TuneConfig(
        search_alg=proposer,
        scheduler=_Asha(proposer) if settings.early_stopping else None,
        num_samples=-1,
        max_concurrent_trials=parallel,
        reuse_actors=True,
        trial_dirname_creator=lambda trial: trial.trial_id,
    )
    running = tune.RunConfig(
        storage_path=str(scratch),
        verbose=0,
        callbacks=[_Recorder(proposer)],
        failure_config=tune.FailureConfig(max_failures=1),  # a lost node is no fault of the trial's
        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
    )
    try:
        tune.Tuner(Trials, tune_config=tuning, run_config=running).fit()
    except Exception as error:
        raise proposer.fatal or error from None


class _Proposer(Searcher):
    def __init__(self, search: Search, workers: Workers, meeting: Meeting) -> None:
        super().__init__("loss", "min")
        self.search, self.workers = search, workers
        self.order = partial(Order, partial(Runner, search.dataset, search.config), workers, meeting)
        self.trials: dict[str, Trial] = {}
        self.fatal: Exception | None = None

    def suggest(self, trial_id: str) -> Any:
        trial = self.search.next_trial()
        if trial is None:
            return Searcher.FINISHED
        self.trials[trial_id] = trial
        seconds_left = math.inf if trial.is_preset else self.search.seconds_left()
        return {"order": self.order(self.search.space.model_at(trial.preset, trial.point), seconds_left)}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """`_Recorder` does this: it is also told why a trial failed."""

    def save(self, checkpoint_path: str) -> None:
        """The table of trials is the only state."""


class _Asha(ASHAScheduler):
    """It starts from the table's trials, and lets the presets run to their end."""

    def __init__(self, proposer: _Proposer) -> None:
        first = models.resolve(proposer.search.config.model)[0].first_rung
        super().__init__("rung", "loss", "min", max_t=RUNGS[-1], grace_period=first, reduction_factor=REDUCTION)
        self.trials = proposer.trials
        nothing: Any = None
        for trial in proposer.search.table.trials:
            earlier: Any = SimpleNamespace(trial_id=trial.number)
            self.on_trial_add(nothing, earlier)
            for rung, loss in zip(RUNGS, trial.rungs, strict=False):
                if not trial.is_preset:
                    super().on_trial_result(nothing, earlier, {"rung": rung, "loss": loss})

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        # Nor do presets set the bar: a good one would stop every trial before the search had learnt anything.
        if self.trials[trial.trial_id].is_preset:
            return self.CONTINUE
        return super().on_trial_result(tune_controller, trial, result)


class _Recorder(tune.Callback):
    def __init__(self, proposer: _Proposer) -> None:
        self.proposer, self.search = proposer, proposer.search
        self.busy_at = time.monotonic()

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        own, reached = self.proposer.trials[trial.trial_id], result["reached"]
        own.rungs[RUNGS.index(result["rung"]) :] = [] if reached.loss is None else [reached.loss]
        own.rmse = reached.rmse or own.rmse
        own.epochs, own.seconds, own.failure = reached.epochs, reached.seconds, reached.failure
        own.status = reached.status or own.status

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._guarded(self.search.finish, self.proposer.trials[trial.trial_id])

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        own = self.proposer.trials[trial.trial_id]
        own.status, own.failure = "failed", self._cause(trial)
        self._guarded(self.search.finish, own)

    def on_trial_recover(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        """A fault of the user's ends the search, though a second try on another node might hide it."""
        self._cause(trial)

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        """Tune would wait for ever on a cluster that has lost the room for a trial."""
        settings = self.search.config.ray
        if (
            any(trial.status == "RUNNING" for trial in trials)
            or room_for(self.proposer.workers) >= self.proposer.workers.count
        ):
            self.busy_at = time.monotonic()
        elif time.monotonic() - self.busy_at > settings.grow_seconds:
            self._guarded(wait_for, self.proposer.workers, settings)

    def _cause(self, trial: Any) -> str:
        # `get_error` reads a copy that may not be made yet.
        return self._guarded(failure_cause, Path(trial.error_file).read_text())

    def _guarded(self, function: Any, *arguments: Any) -> Any:
        """Tune wraps what a callback raises."""
        try:
            return function(*arguments)
        except (RatecastError, OSError) as error:
            self.proposer.fatal = error
            raise
