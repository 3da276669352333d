"""What a lost or stalled worker is reported as. No Ray is started."""

import pytest
import torch
from ray.exceptions import NodeDiedError, WorkerCrashedError

from ratecast.errors import DivergedError, RatecastError
from ray_app import joining
from ray_app.failures import failure_cause
from tests import gloo
from tests.ray.runs import wait_until


@pytest.mark.parametrize("error", [WorkerCrashedError(), NodeDiedError("gone"), "ray.exceptions.ActorDiedError: gone"])
def test_a_lost_process_or_node_may_pass(error):
    assert failure_cause(error) == "its process or node died"


def test_a_fault_that_would_come_back_is_raised_as_itself():
    with pytest.raises(DivergedError, match=r"^Training diverged$"):
        failure_cause(RuntimeError("Traceback:\nratecast.errors.DivergedError: Training diverged"))
    with pytest.raises(RatecastError, match="No space left"):
        failure_cause("Traceback:\nOSError: [Errno 28] No space left on device: 'model'")


def sum_or_hang(rank, folder):
    joining.get_node_ip_address = lambda: "127.0.0.1"
    (folder / f"ready-{rank}").touch()
    wait_until((folder / f"ready-{1 - rank}").exists)
    try:
        group = joining.Meeting(str(folder / "store"), stall_seconds=2).join(rank, 2, torch.device("cpu"), None)
        if not rank:
            group.total(1)
    except RuntimeError as error:
        return failure_cause(error)
    finally:
        (folder / f"done-{rank}").touch()
        wait_until((folder / "done-0").exists)


def test_a_worker_that_hangs_fails_the_other_after_stall_seconds(tmp_path):
    with gloo.started() as workers:
        first, _ = workers(2).pool.map(sum_or_hang, (0, 1), [tmp_path] * 2)
    assert "ray.stall_seconds" in first
