"""A training job under Ray Train, started again from its checkpoint when a worker is lost."""

import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ray.train
from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.util.queue import Queue

from ratecast.config import Config
from ratecast.errors import RatecastError
from ratecast.parallel.group import Group
from ratecast.progress import divert_notes, log
from ray_app.capacity import sized, wait_for
from ray_app.failures import failure_cause
from ray_app.joining import Meeting
from ray_app.relay import relayed_notes

Job = Callable[[Group], Any]


class _WorkersJoinThemselves(Backend):
    share_cuda_visible_devices = True  # NCCL needs it between the GPUs of one node


class _Torch(TorchConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _WorkersJoinThemselves


def run(job: Job, config: Config, scratch: Path) -> Any:
    """The leader's result. Ray's own retries are off: they would repeat a user's error, and wait for ever for room."""
    settings, workers = config.ray, sized(config)
    failures = 0
    with relayed_notes() as notes:
        while True:
            workers, name = wait_for(workers, settings, may_shrink=failures > 0), uuid.uuid4().hex
            meeting = Meeting(None if settings.address else str(scratch / f"{name}.store"), settings.stall_seconds)
            trainer = TorchTrainer(
                partial(_work, job, meeting, notes),
                torch_config=_Torch(),
                scaling_config=ScalingConfig(
                    num_workers=workers.count, use_gpu=workers.gpus > 0, resources_per_worker=workers.bundle
                ),
                # The job stores its own checkpoints, which fit any number of workers and need no Ray.
                run_config=RunConfig(
                    name=f"ratecast-{name}",
                    storage_path=str(scratch),
                    failure_config=FailureConfig(controller_failure_limit=0, max_preemption_failures=0),
                    worker_runtime_env={"env_vars": workers.environment},
                ),
            )
            try:
                return trainer.fit().return_value
            except TrainingFailedError as error:
                cause, failures = failure_cause(error), failures + 1
                if failures > settings.max_failures:
                    raise RatecastError(
                        f"Training failed {failures} times; the last cause: {cause}. "
                        "The same command carries on from the last checkpoint."
                    ) from None
                log.warning(f"A worker failed: {cause}. Starting again from the last checkpoint")


def _work(job: Job, meeting: Meeting, notes: Queue) -> Any:
    context = ray.train.get_context()
    rank = context.get_world_rank()
    divert_notes(lambda *note: None if rank else notes.put(note))
    return job(meeting.join(rank, context.get_world_size(), get_device(), broadcast_from_rank_zero))
