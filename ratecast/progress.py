"""Notes and progress, through the `ratecast` logger: a bar on a terminal, occasional lines anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rich.console import Console

SECONDS_BETWEEN_LINES = 10.0


@cache
def _console() -> Console:
    from rich.console import Console

    return Console(stderr=True)


class _StderrUnlessConfigured(logging.Handler):
    """Prints until the application sets up logging of its own, which then gets the records instead."""

    def emit(self, record: logging.LogRecord) -> None:
        if not logging.getLogger().handlers:
            print(record.getMessage(), file=sys.stderr, flush=True)


log = logging.getLogger("ratecast")
log.setLevel(logging.INFO)
log.addHandler(_StderrUnlessConfigured())


def divert_notes(deliver: Callable[[int, str], None]) -> None:
    """For a process that works for another: from now on, each note's level and text go to `deliver` alone."""

    class Diverting(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            deliver(record.levelno, record.getMessage())

    log.handlers, log.propagate = [Diverting()], False


class Advance(Protocol):
    def __call__(self, done: int, note: str = "") -> None: ...


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function that takes the amount done so far, and a note to show beside it."""

    def describe(done: int, note: str) -> str:
        return f"{label} {done:,}{f'/{total:,}' if total else ''} {note}".rstrip()

    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
        with Progress(*columns, console=_console(), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total)
            yield lambda done, note="": bar.update(task, completed=done, description=describe(done, note))
        return

    last_line = time.monotonic()

    def advance(done: int, note: str = "") -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            log.info(describe(done, note))
            last_line = time.monotonic()

    yield advance
