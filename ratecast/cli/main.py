"""The `ratecast` command. It imports nothing heavy until a command runs."""

import atexit
import gc
import sys
from collections.abc import Sequence
from io import TextIOWrapper

from ratecast.cli import commands, comparing, enrich, k8s, scoring, shipping  # noqa: F401  (they register commands)
from ratecast.cli.app import app
from ratecast.errors import RatecastError
from ratecast.memory import out_of_memory


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours. Scanning torch's objects, on import and at exit, takes half a second
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):  # a title must not stop a command whose terminal cannot show it
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="ratecast")
    except (RatecastError, OSError) as error:
        _stop(error)
    except (MemoryError, ImportError) as error:
        if isinstance(error, ImportError) and "failed to map segment" not in str(error):  # a library had no room
            raise
        _stop(out_of_memory())


def _stop(error: Exception) -> None:
    print(f"Error: {str(error) or type(error).__name__}", file=sys.stderr)
    sys.exit(getattr(error, "exit_status", 1))
