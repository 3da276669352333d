"""What needs a process of its own: `python -m tests.storage.disasters FUNCTION FOLDER < PICKLED_CASES`."""

import logging
import os
import pickle
import random
import shutil
import signal
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

import ratecast
from tests.storage.commands import COMMANDS, IN_STAGES, assert_finishes, assert_opens, found_in

PAGE = 4096
LAZY_IMPORTS = ["matplotlib.figure", "matplotlib.backends.backend_svg", "ratecast.etl.duckdb_engine", "filelock"]


def fill_the_disk(cases, disk):
    """`disk` is small. Each command gets more room until it finishes."""
    out, filler = disk / "out", disk / "filler"
    for command, case in cases.items():
        shutil.copytree(case.folder, out)
        step, errors = max(shutil.disk_usage(disk).used // 4 // PAGE, 1) * PAGE, []
        filler.write_bytes(bytes(shutil.disk_usage(disk).free))
        while error := _failure(command, case.nights[1], out):
            errors.append(error)
            assert "No space left" in error and str(disk) in error and "\n" not in error, (command, error)
            assert len(assert_opens(out, case.before, case.after)) < 2 or command in IN_STAGES, command
            assert len(errors) < 30, f"the failures of {command} use up the room that is made for it"
            os.truncate(filler, filler.stat().st_size - step)
        assert errors and found_in(out) == case.after, command
        filler.unlink()
        assert_finishes(command, case.nights[1], out, case.after)
        shutil.rmtree(out)


def _failure(command, night, out):
    try:
        COMMANDS[command](night, out)
    except (OSError, ratecast.RatecastError) as error:  # what the command line prints as one message
        return str(error)
    return None


def kill(cases, folder, times=2):
    """This process only imports, so it is safe to fork. A kill that comes too late is a run like any other."""
    for name in LAZY_IMPORTS:
        import_module(name)
    for command in COMMANDS:
        getattr(ratecast, command)
    moments, killed = random.Random(0), 0
    for command, case in cases.items():
        out = shutil.copytree(case.folder, folder / command)
        began = time.monotonic()
        assert not _forked(COMMANDS[command], case.nights[1], out), command
        seconds = time.monotonic() - began
        for attempt in range(times):
            out = shutil.copytree(case.folder, folder / f"{command}-{attempt}")
            status = _forked(COMMANDS[command], case.nights[1], out, kill_after=moments.uniform(0, seconds))
            assert status in (0, -signal.SIGKILL) and not _forked(_recover, command, case, out), command
            killed += bool(status)
    print(f"{killed} killed")


def _recover(command, case, out):
    assert_opens(out, case.before, case.after)
    assert_finishes(command, case.nights[1], out, case.after)


def _forked(function, *arguments, kill_after=None):
    """The exit status."""
    if not (child := os.fork()):
        try:
            function(*arguments)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    globals()[sys.argv[1]](pickle.load(sys.stdin.buffer), Path(sys.argv[2]))
