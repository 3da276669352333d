"""A comparison's runs as Ray tasks, each a whole fit on one worker."""

from collections import Counter, deque
from dataclasses import replace
from functools import cache
from typing import Any

import ray
import torch
from ray.exceptions import RayError

from ratecast.config import Config
from ratecast.errors import RatecastError
from ratecast.evaluation.runs import Outcome, Run, Runner
from ratecast.progress import log
from ray_app.capacity import Workers, room_for, sized, wait_for
from ray_app.failures import failure_cause


def run(runs: list[Run], config: Config, at_once: int | None) -> None:
    """Without `at_once`, Ray gets them all, which tells an autoscaler how far to grow."""
    settings, worker = config.ray, replace(sized(config), count=1)
    task = ray.remote(_fit).options(
        num_cpus=worker.cpus, num_gpus=worker.gpus, max_retries=0, runtime_env={"env_vars": worker.environment}
    )
    waiting, done = deque(runs), 0
    running: dict[Any, Run] = {}
    failures: Counter[str] = Counter()
    wait_for(worker, settings)
    while waiting or running:
        while waiting and len(running) < (at_once or len(runs)):
            running[task.remote(waiting[0], worker)] = waiting[0]
            waiting.popleft()
        finished, _ = ray.wait(list(running), timeout=max(1, settings.grow_seconds))
        if not finished and not room_for(worker):
            wait_for(worker, settings)  # tasks would wait for ever on a cluster that has lost its nodes
        for reference in finished:
            own = running.pop(reference)
            try:
                outcome = ray.get(reference)
            except RayError as error:
                cause = failure_cause(error)
                failures[own.key] += 1
                if failures[own.key] > settings.max_failures:
                    raise RatecastError(
                        f"{own.label} failed {failures[own.key]} times; the last cause: {cause}. "
                        "The same command carries on from the fits that are done."
                    ) from None
                log.warning(f"{own.label} failed: {cause}. Starting it again")
                waiting.append(own)
            else:
                done += 1
                own.finish(outcome, done, len(runs))


def _fit(run: Run, worker: Workers) -> Outcome:
    torch.set_num_threads(worker.threads)
    return _runner("cuda" if worker.gpus else "cpu")(run)


@cache
def _runner(device: str) -> Runner:
    """One for each process, which Ray reuses: the next run may find its split loaded."""
    return Runner(device)
