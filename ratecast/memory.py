"""How much memory this process may have."""

import os
from pathlib import Path

from ratecast.errors import TooLargeError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def host_capacity() -> int:
    """The machine's memory, or any lower limit of the process's own or its container's."""
    import resource  # which Windows lacks

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    if CONTAINER_LIMIT.exists() and (text := CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(text))
    return min(limit for limit in limits if limit != resource.RLIM_INFINITY)


def out_of_memory() -> TooLargeError:
    return TooLargeError(
        f"Out of memory. This process may have {host_capacity() / 1e9:,.1f} GB. Raise any limit that ulimit or a "
        "container sets, or spread the work over more machines with --engine spark or --workers."
    )
