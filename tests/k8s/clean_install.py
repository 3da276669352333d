"""Carry out the Dockerfile's cpu target in an empty folder, and use the result as its user would.

It needs the package index, so .ci/run calls it apart from the tests: python -m tests.k8s.clean_install
This machine's Python, Java and tini stand in for the base image and its packages, and Maven's jars are left out.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.k8s import dockerfile
from tests.k8s.sandbox import ROOT, sandbox

PREFIX = "/opt/ratecast"
PIP_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pip"
USE = """
cd "$(mktemp -d)"
ratecast sample --ratings 3000 --out .
ratecast enrich items.csv --graph graph.nt --out facts.csv
"$SPARK_HOME/bin/spark-submit" --version
python /opt/ratecast/main.py train ratings.csv --facts facts.csv --out model
ratecast recommend model --user 1
python -c 'import ratecast.deploy.ordering, ratecast.pipeline.tune, ray_app.train, ray_app.tune, spark_etl.scoring'
python -c 'import ratecast.serving.server, httptools'
ray kuberay-autoscaler --help >/dev/null
pip check
"""


def build(folder):
    """Returns the command that starts a container, and its environment."""
    source, image = folder / "source", folder / "image"
    for folder_needed in (image, PIP_CACHE):
        folder_needed.mkdir(parents=True, exist_ok=True)
    for file in dockerfile.context():
        (source / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, source / file)
    inside = [*sandbox([PREFIX]), "--tmpfs", str(ROOT)]
    variables = {"PATH": f"{sys.base_prefix}/bin:/usr/bin:/bin"}
    for instruction, flags, rest in dockerfile.steps_of("gensim") + dockerfile.steps_of("cpu"):
        if instruction == "ENV":
            variables |= dockerfile.assigned(rest, variables)
        elif dockerfile.copies_from_checkout(instruction, flags):
            file, target = rest.split()
            shutil.copy(source / file, image / Path(target).relative_to(PREFIX))
        elif instruction == "RUN" and not rest.startswith("apt-get"):
            print(f"RUN {rest}", flush=True)
            mounts = ["--bind", image, PREFIX, "--bind", PIP_CACHE, PIP_CACHE, "--chdir", "/tmp"]
            for found in filter(None, (re.match(r"--mount=type=bind,target=([^,]+)", flag) for flag in flags)):
                mounts += ["--bind", source, found[1]]
            # With TORCH_INDEX unset, torch comes from where `make install` takes it.
            environment = os.environ | variables | {"PIP_QUIET": "1", "TMPDIR": "/tmp"}
            subprocess.run([*inside, *mounts, "sh", "-c", rest], env=environment, check=True)
    user = ["--unshare-user", "--uid", dockerfile.last("cpu", "USER").partition(":")[0], "--unshare-net"]
    return [*inside, *user, "--ro-bind", image, PREFIX, "--chdir", "/tmp", *dockerfile.entrypoint()], variables


def unpinned(installed):
    def normal(line):
        return line.lower().replace("_", "-").partition("+")[0]

    pinned = set(map(normal, (ROOT / "constraints.txt").read_text().splitlines()))
    return [line for line in installed if normal(line) not in pinned and not line.startswith("ratecast")]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        container, variables = build(Path(scratch))
        variables |= {"HOME": "/tmp", "USER": "ratecast"}
        subprocess.run([*container, "sh", "-ec", USE], env=variables, check=True)
        frozen = subprocess.check_output([*container, "pip", "freeze"], env=variables, text=True)
    if loose := unpinned(frozen.splitlines()):
        sys.exit(f"The image would have versions that constraints.txt does not pin: {', '.join(loose)}")
    print("The Dockerfile's install steps work.")
