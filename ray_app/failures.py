"""Ray's stack traces as one message each."""

import re

from ratecast import errors
from ratecast.errors import InputError

LOST = r"(ActorDied|NodeDied|WorkerCrashed)Error|actor died|ActorUnavailable|Connection (closed|reset) by peer"
STALLED = r"Timed out waiting \d+ms|[Ww]ait timeout|Connect timeout"  # in a sum, or before the first


def failure_cause(failure: Exception | str) -> str:
    """One line for an error, or its trace, that may pass. One that would only come back is raised."""
    trace = failure if isinstance(failure, str) else f"{type(failure).__name__}\n{failure}"
    if found := re.search(r"^ratecast\.errors\.(\w+): (.*)", trace, re.MULTILINE):
        raise getattr(errors, found[1])(found[2]) from None
    if found := re.search(r"^ModuleNotFoundError: No module named '(\w+)", trace, re.MULTILINE):
        raise InputError(f"A node of the cluster lacks {found[1]}. Install ratecast[ray] on every node.") from None
    if found := re.search(r"^OSError: (\[Errno (?:28|122)\] .*)", trace, re.MULTILINE):  # a full disk, or quota
        raise errors.RatecastError(found[1]) from None
    if "running low on memory" in trace:
        return "its node ran out of memory"
    if re.search(STALLED, trace):
        return "it kept another waiting for longer than ray.stall_seconds"
    if re.search(LOST, trace):
        return "its process or node died"
    named = re.findall(r"^[\w.]*(?:Error|Exception): .+", trace, re.MULTILINE)
    return (named[-1] if named else " ".join(trace.split()))[:400].rstrip(".")
