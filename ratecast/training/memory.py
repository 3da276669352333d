"""Refusing a model that cannot fit, before the kernel kills the process for it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ratecast.errors import TooLargeError
from ratecast.memory import host_capacity
from ratecast.parallel.group import Group

WAY_OUT = (
    "Make the model narrower (model.rank, .factors or .hidden), spread the users over more machines with --workers, "
    "or keep fewer with data.min_user_ratings and data.min_item_ratings."
)


def capacity(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else host_capacity()


def check_fits(name: str, needed: int, group: Group) -> None:
    """All workers refuse together."""
    for need, room in group.gather((needed, capacity(group.device))):
        if need > room:
            raise TooLargeError(
                f"Out of memory. {name} needs at least {need / 1e9:,.1f} GB with these settings, "
                f"and a worker may have {room / 1e9:,.1f} GB. {WAY_OUT}"
            )


@contextmanager
def naming_shortage(device: torch.device) -> Iterator[None]:
    """For what the estimate let through. On a CPU, torch reports a failed allocation as a plain RuntimeError."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "allocate memory" not in str(error):
            raise
        room = capacity(device) / 1e9
        raise TooLargeError(f"Out of memory. Training needs more than {room:,.1f} GB. {WAY_OUT}") from None
