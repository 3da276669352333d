"""The Dockerfile as text. clean_install.py runs its steps."""

import re
import subprocess
from pathlib import Path

import pytest

from ratecast import build_gensim
from ratecast.deploy.pods import USER
from ratecast.deploy.spark_application import MAIN_FILE
from tests.k8s import dockerfile
from tests.k8s.node import IMAGE_VARIABLES
from tests.k8s.sandbox import ROOT

STAGES = dockerfile.stages()
STEPS = [step for _, steps in STAGES.values() for step in steps]


def test_its_shell_passes_shellcheck(programs):
    programs("shellcheck")
    script = "\n".join(rest for instruction, _, rest in STEPS if instruction == "RUN")
    command = ["shellcheck", "--shell=sh", "-"], ["shellcheck", *(ROOT / "k8s").glob("*.sh")]
    for own in command:
        done = subprocess.run(own, input=script, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_what_it_installs_is_pinned():
    assert all(parent in STAGES or re.search(r":\d+\.\d+\.\d+-", parent) for parent, _ in STAGES.values())
    installs = [rest for _, _, rest in STEPS if "pip install" in rest]
    assert len(installs) == 3 and all("--constraint /opt/ratecast/constraints.txt" in rest for rest in installs)


def test_it_has_the_projects_python_and_gensim():
    python = (ROOT / ".python-version").read_text().strip()
    assert all(STAGES[name][0].startswith(f"python:{python}.") for name in ("gensim", "base"))
    assert f"/python{python}/" in dockerfile.last("base", "ENV")
    assert f"gensim=={build_gensim.VERSION}" in (ROOT / "constraints.txt").read_text().split()


def test_the_jars_are_for_the_hadoop_inside_pyspark():
    version = re.search(r"-Dhadoop\.version=(\S+)", dockerfile.last("jars", "RUN"))[1]
    assert Path(IMAGE_VARIABLES["SPARK_HOME"], f"jars/hadoop-client-api-{version}.jar").exists()


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_each_target_is_what_the_manifests_expect(target):
    copied = [rest.split()[1] for instruction, _, rest in dockerfile.steps_of(target) if instruction == "COPY"]
    assert {MAIN_FILE.removeprefix("local://"), dockerfile.entrypoint()[-1], "$SPARK_HOME/jars/"} <= set(copied)
    assert dockerfile.last(target, "USER") == f"{USER}:{USER}"
    assert dockerfile.last(target, "RUN") == dockerfile.last("cpu", "RUN")


def test_a_build_is_sent_all_that_it_needs_and_no_more():
    sent = set(map(str, dockerfile.context()))
    for instruction, flags, rest in STEPS:
        assert not dockerfile.copies_from_checkout(instruction, flags) or rest.split()[0] in sent
    listed = subprocess.check_output(["git", "ls-files", "ratecast", "ray_app", "spark_etl"], cwd=ROOT, text=True)
    assert set(listed.split()) <= sent
    assert not [file for file in sent if file.startswith((".", "conf/", "runs/", "tests/"))]
