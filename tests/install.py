"""Install a wheel and a git URL into fresh environments outside the checkout, and run the main job from each.

It needs the package index, so `make test-install` calls it apart from the tests. It sees only what is committed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
MAIN_JOB = """
ratecast sample --ratings 20000 --out .
ratecast enrich items.csv --graph graph.nt --out facts.csv
ratecast train ratings.csv --items items.csv --out model
ratecast predict model ratings.csv --interval 0.9 --out predictions.csv
ratecast recommend model --user 1
"""
WITHOUT_EXTRAS = """
lacks() {
    extra=$1 status=0; shift
    ratecast "$@" 2>said || status=$?
    cat said; [ $status = 2 ]; grep -qF "$extra" said
}
lacks build_gensim train ratings.csv --facts facts.csv --out model
lacks '[ray]' train ratings.csv --workers 2 --out model
lacks '[spark]' prepare ratings.csv --engine spark --out dataset
lacks '[serve]' serve model
"""
WITH_EXTRAS = """
ratecast prepare ratings.csv --facts facts.csv --engine spark --out dataset
ratecast train dataset --workers 2 --preset fast --out model
python -c 'import ratecast.serving.server'
"""


def check(folder, source):
    work, programs = folder / "work", folder / "venv/bin"
    work.mkdir(parents=True)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    for extras, script in (("", WITHOUT_EXTRAS), ("[ray,spark,serve]", WITH_EXTRAS)):
        install = ["install", "--quiet", "--constraint", ROOT / "constraints.txt", f"ratecast{extras} @ {source}"]
        subprocess.run([programs / "pip", *install], cwd=work, check=True)
        if extras:
            subprocess.run([programs / "python", "-m", "ratecast.build_gensim"], cwd=work, check=True)
        environment = {"PATH": f"{programs}:/usr/bin:/usr/sbin:/bin", "HOME": str(work), "CI": "true"}
        subprocess.run([ROOT / ".ci/offline", "sh", "-ec", MAIN_JOB + script], cwd=work, env=environment, check=True)
        print(f"ratecast{extras} works from {source}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch, url = Path(name), "git+" + ROOT.as_uri().replace("://", "://localhost")  # pip needs a host
        subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", scratch, url], check=True)
        check(scratch / "from-wheel", next(scratch.glob("*.whl")).as_uri())
        check(scratch / "from-git", url)
