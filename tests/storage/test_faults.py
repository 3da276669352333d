"""Killed commands, full disks and rivals: the previous result always opens, and a rerun finishes."""

import os
import pickle
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Barrier
from types import SimpleNamespace

import pytest

from ratecast import InputError
from ratecast.storage.location import Location
from ratecast.storage.scratch import scratch_folder
from ratecast.storage.store import Store
from tests.storage.commands import COMMANDS, IN_STAGES, assert_finishes, assert_opens, found_in, make_nights

RERUNS = 3
every_command = pytest.mark.parametrize("command", COMMANDS)


@contextmanager
def at_each_step(action):
    """Call `action` whenever a file is about to be renamed or deleted, except by `action` itself."""
    acting = []

    def preceded(step):
        def both(*arguments):
            if not acting:
                acting.append(True)
                action()
                acting.clear()
            return step(*arguments)

        return both

    with pytest.MonkeyPatch.context() as patch:
        for name in ("move_to", "delete"):
            patch.setattr(Location, name, preceded(getattr(Location, name)))
        yield


@pytest.fixture(scope="module")
def case_of(tmp_path_factory):
    """A command's first `folder`, and all that a kill could leave on the second night: a copy at each step."""
    nights = make_nights(tmp_path_factory.mktemp("nights"))

    @cache
    def case(command):
        root, killed = tmp_path_factory.mktemp(command), []
        COMMANDS[command](nights[0], root / "first")
        out = shutil.copytree(root / "first", root / "second")
        with at_each_step(lambda: killed.append(shutil.copytree(out, root / f"killed-{len(killed)}"))):
            COMMANDS[command](nights[1], out)
        before, after = found_in(root / "first"), found_in(out)
        assert killed and before and before != after
        return SimpleNamespace(nights=nights, folder=root / "first", before=before, after=after, killed=killed)

    return case


@every_command
def test_a_command_that_is_killed_at_any_point(command, case_of):
    case = case_of(command)
    mixed = [state for state in case.killed if len(assert_opens(state, case.before, case.after)) > 1]
    assert len(mixed) <= 2 or command in IN_STAGES  # only between the renames of a set of up to three files
    *early, last = case.killed
    for state in [*random.Random(0).sample(early, min(RERUNS - 1, len(early))), last]:
        assert_finishes(command, case.nights[1], state, case.after)


@every_command
def test_a_rival_that_starts_at_any_point(command, case_of, tmp_path):
    case = case_of(command)
    out = shutil.copytree(case.folder, tmp_path / "out")

    def rival():
        try:
            COMMANDS[command](case.nights[0], out)
        except InputError as error:
            assert "Another command" in str(error)

    with at_each_step(rival):
        COMMANDS[command](case.nights[1], out)
    assert found_in(out) in (case.before, case.after)
    assert_finishes(command, case.nights[1], out, case.after)


def survive(disaster, case_of, folder, through=()):
    cases = pickle.dumps({command: case_of(command) for command in COMMANDS})
    command = [*through, sys.executable, "-m", "tests.storage.disasters", disaster, folder]
    done = subprocess.run(command, input=cases, capture_output=True, env=os.environ | {"TMPDIR": str(folder.parent)})
    assert done.returncode == 0 and b"Traceback" not in done.stderr, done.stderr.decode()[-5000:]


def test_every_command_on_a_full_disk(offline, case_of, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && exec "$@"', disk]
    survive("fill_the_disk", case_of, disk, mounted)


@pytest.mark.cluster
def test_every_command_under_a_real_kill(case_of, tmp_path):
    survive("kill", case_of, tmp_path / "out")
    assert not list(tmp_path.glob("*ratecast-*/work"))


def test_scratch_goes_once_its_command_is_dead(tmp_path):
    (tmp_path / ".ratecast-scratch-mine/work").mkdir(parents=True)
    with scratch_folder(Location.of(tmp_path)) as running:
        (running / "file").write_bytes(b"in use")
        dead = shutil.copytree(running.parent.path, tmp_path / f".ratecast-scratch-{'a' * 32}")
        with scratch_folder(Location.of(tmp_path)):
            assert not dead.exists() and (running / "file").exists()
    assert [entry.name for entry in tmp_path.iterdir()] == [".ratecast-scratch-mine"]


def test_scratch_that_was_never_locked_goes_once_it_is_old(tmp_path):
    young, old = (tmp_path / f".ratecast-scratch-{letter * 32}" for letter in "ab")
    for folder in (young, old):
        folder.mkdir()
    os.utime(old, (0, 0))
    with scratch_folder(Location.of(tmp_path)):
        assert young.exists() and not old.exists()


def test_the_loser_of_two_commands_leaves_a_new_folder_to_the_winner(tmp_path):
    def write(store):
        together.wait()
        try:
            with store.writing() as generation:
                (generation / "file").write_bytes(b"content")
                return store.commit(generation, {})
        except InputError as error:
            assert "Another command" in str(error)

    together = Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        for attempt in range(40):
            store = Store(Location.of(tmp_path / str(attempt)), "model")
            assert any(list(pool.map(write, [store] * 2))) and store.open().files("file")
