import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import ratecast
from tests.object_store import s3  # noqa: F401

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and would hand that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI has everything but a GPU, so any other skip there is a test that silently stopped running."""
    report = yield
    if report.skipped and os.environ.get("CI") and os.environ.get("RATECAST_SHARED") and "gpu" not in item.keywords:
        report.outcome = "failed"
    return report


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no GPU")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data."""
    if not os.environ.get("RATECAST_SHARED"):
        pytest.skip("RATECAST_SHARED does not name a folder of real data")
    return Path(os.environ["RATECAST_SHARED"]).resolve() / "data"


@pytest.fixture(scope="session")
def offline():
    """For tests that could otherwise reach outside the machine."""
    if not shutil.which("ip") or "lo" not in dict(socket.if_nameindex()).values():
        pytest.skip("needs a Linux network namespace")
    links = json.loads(subprocess.run(["ip", "-json", "link", "show", "up"], capture_output=True, check=True).stdout)
    if [link["ifname"] for link in links if link] != ["lo"]:
        pytest.skip("needs a loopback-only network namespace: run through .ci/offline")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A folder with ratings.csv (20,000 rows), items.csv and graph.nt."""
    folder = tmp_path_factory.mktemp("sample")
    ratecast.sample(folder, ratings=20_000, users=300, items=250)
    return folder


@pytest.fixture(scope="session")
def dataset(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    ratecast.prepare(sample / "ratings.csv", folder, items=sample / "items.csv")
    return folder


@pytest.fixture(scope="session")
def model(dataset, tmp_path_factory):
    """A small MFSAE that has not trained on its holdout. Tests must not change it."""
    folder = tmp_path_factory.mktemp("model")
    ratecast.train(dataset, folder, model="mfsae", refit=False, set={"model.hidden": 32, "model.epochs": 20})
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the command in a process of its own, and check its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "ratecast", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        return done

    return run
