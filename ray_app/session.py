"""Ray's driver runs in a process of its own. That keeps its signal handlers, settings and output out of the caller's
process, leaves alone any Ray that the caller uses, and gives every process that it starts one owner."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from ratecast.errors import RatecastError
from ratecast.progress import log

DRIVER_LOG = "driver.log"
CLEAN_UP_SECONDS = 5


class Session:
    def __init__(self, pipe: Connection, scratch: Path) -> None:
        self.pipe, self.scratch, self.unanswered = pipe, scratch, 0

    def begin(self, function: str, *arguments: Any) -> None:
        """Have the driver call `module:function`, after whatever it is doing. `wait` raises any error."""
        with suppress(ConnectionError):
            self.pipe.send((function, arguments))
        self.unanswered += 1

    def wait(self, seconds: float | None = None) -> Any:
        """The last call's result. The driver's notes are logged meanwhile. It may be silent for `seconds`."""
        result = None
        while self.unanswered:
            if not self.pipe.poll(seconds):
                raise TimeoutError
            try:
                kind, content = self.pipe.recv()
            except EOFError, ConnectionError:
                said = (self.scratch / DRIVER_LOG).read_text(errors="replace")[-1000:].strip()
                raise RatecastError(f"Ray's driver died. The same command carries on from here. {said}") from None
            if kind == "error":
                raise content
            if kind == "note":
                log.log(*content)
            else:
                result, self.unanswered = content, self.unanswered - 1
        return result

    def call(self, function: str, *arguments: Any) -> Any:
        self.begin(function, *arguments)
        return self.wait()


@contextmanager
def open_session() -> Iterator[Session]:
    # Not under TMPDIR, which may be long: Ray's sockets go here, and a socket's path must fit in 104 bytes.
    scratch = Path(tempfile.mkdtemp(prefix="ratecast-", dir="/tmp"))
    ours, theirs = socket.socketpair()
    with theirs, open(scratch / DRIVER_LOG, "wb") as output:
        driver = subprocess.Popen(
            [sys.executable, "-P", "-m", "ray_app.driver", str(theirs.fileno()), scratch],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
            env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0"},
        )
    try:
        with Connection(ours.detach()) as pipe:
            yield Session(pipe, scratch)
    finally:
        try:
            with suppress(subprocess.TimeoutExpired):
                driver.wait(CLEAN_UP_SECONDS)  # a closed pipe has it clean up by itself, unless it is dead or stuck
        finally:
            clean_up(driver.pid, scratch)
            driver.wait()


def clean_up(driver: int, scratch: Path) -> None:
    """End every other process that the driver started. Ray keeps nothing that is worth a slower shutdown."""
    while members := [process for process in psutil.process_iter() if _runs_in_session(process, driver)]:
        for process in members:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    shutil.rmtree(scratch, ignore_errors=True)


def _runs_in_session(process: psutil.Process, session: int) -> bool:
    try:
        return process.pid != os.getpid() and os.getsid(process.pid) == session and process.status() != "zombie"
    except OSError, psutil.Error:
        return False
