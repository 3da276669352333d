"""Time and peak memory of every command and model as generated data grows tenfold.

A case is a fresh process that runs the command line, with a second clock around the Python function that the command
calls. The `frame` cases call the function alone, on a pandas DataFrame.

Words narrow the run: sizes (100K 1M 10M), shapes (users items dominant) and cases (train, train:svd). `netflix` instead
trains on 100M ratings, `start` times the start-up, and `show` only prints. Results add up in runs/scale/results.json.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

FOLDER, CASE = Path("runs/scale").absolute(), Path(__file__).with_name("scale_case.py").absolute()
SIZES = {"100K": 10**5, "1M": 10**6, "10M": 10**7}
SHAPES = {"users": (10, 1000), "items": (200, 20), "dominant": (20, 200)}  # ratings per user, and per item
LISTED_USERS = 500  # the same at every size, so that the pairs that lists score grow tenfold too
SHORT = "--set=model.epochs=2"
MEASURES = ("Command, s", "API, s", "Peak, MB")


def cases(ratings: int, users: int, items: int) -> dict[str, str]:
    """Each one's command line, in an order in which each finds its input."""
    from ratecast.models import MODELS

    def training(name: str) -> str:
        epochs = "" if name in ("bias", "sar") else SHORT
        return f"train dataset --model={name} --no-refit {epochs} --out={name if name == 'bayes' else 'kept'}"

    return {
        "sample": f"sample --ratings={ratings} --users={users} --items={items} --out=again",
        "enrich": "enrich items.csv --graph=graph.nt --out=facts.parquet",
        "prepare": "prepare ratings.csv --items=items.csv --facts=facts.parquet --out=dataset",
        "prepare:frame": "prepare FRAME again",
        **{f"train:{name}": training(name) for name in MODELS},
        **{f"whole:{name}": training(name).replace(SHORT, "") for name in ("bayes", "mfsae")},  # all their epochs
        "rollback": "rollback kept",
        "predict": "predict bayes ratings.csv --out=predictions.csv",
        "predict:frame": "predict bayes FRAME",
        "recommend": "recommend bayes --users=users.csv --out=top.csv",
        "evaluate": f"evaluate bayes ratings.csv --set=ranking.users={LISTED_USERS}",
        "similar": "similar bayes --item=1 --out=similar.csv",
        "export": "export bayes --out=again",
        "serve": "serve bayes --port=0",
        "split": "split dataset --out=again",
        "compare": f"compare dataset --models=bias --repeats=1 --set=ranking.users={LISTED_USERS} --out=again",
        "tune": "tune dataset --model=bias --trials=2 --out=again",
        "run": f"run --set=data.ratings=ratings.csv {SHORT} --set=training.refit=false --set=out=again",
    }


def generate(folder: Path, ratings: int, users: int, items: int, dominant: bool = False) -> None:
    if (folder / "users.csv").exists():
        return
    # Not in this process, whose size would count towards the peak of each one that it starts.
    shape = f"--ratings={ratings}", f"--users={users}", f"--items={items}"
    subprocess.run(
        [sys.executable, "-m", "ratecast", "sample", *shape, "--out", folder], capture_output=True, check=True
    )
    if dominant:
        with open(folder / "ratings.csv", "a") as file:
            file.writelines(f"{user},1,{user % 5 + 1},1800000000\n" for user in range(1, users + 1))
    (folder / "users.csv").write_text("user\n" + "".join(f"{user + 1}\n" for user in range(LISTED_USERS)))


def measure(folder: Path, line: str) -> list[float | None]:
    """The MEASURES. The command's time is its whole process's; the function's leaves out the first imports."""
    for name in {"again", *re.findall(r"--out=(\S+)", line)} - {"kept"}:
        shutil.rmtree(folder / name) if (folder / name).is_dir() else (folder / name).unlink(missing_ok=True)
    began, notes = time.perf_counter(), ""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, CASE, *line.split()], cwd=folder, text=True, **pipes) as process:
        for note in process.stdout:
            notes += note
            if note.startswith("Serving"):  # timed to its first list, and its end
                asked = Request(f"{note.split()[-1]}/recommend", b'{"user": "1"}', {"Content-Type": "application/json"})
                build_opener(ProxyHandler({})).open(asked).read()
                process.send_signal(signal.SIGINT)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    (folder / "log").write_text(notes)
    if status:
        raise SystemExit(f"`{line}` failed in {folder}:\n{notes[-2000:]}")
    return [None if "FRAME" in line else seconds, float((folder / "seconds").read_text()), usage.ru_maxrss / 1e3]


def growth(words: set[str]) -> None:
    def chosen(known: Iterable[str]) -> list[str]:
        return [name for name in known if words & {name, name.partition(":")[0]}] or list(known)

    file = FOLDER / "results.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    for shape in [] if "show" in words else chosen(SHAPES):
        for size in chosen(SIZES):
            folder, counts = FOLDER / f"{shape}-{size}", [SIZES[size] // each for each in (1, *SHAPES[shape])]
            generate(folder, *counts, dominant=shape == "dominant")
            for case in chosen(every := cases(*counts)):
                results[f"{case} {shape} {size}"] = found = measure(folder, every[case])
                print(case, shape, size, *map(_shown, found), file=sys.stderr, flush=True)
                file.write_text(json.dumps(results))
    show(results)


def show(results: dict[str, list[float | None]]) -> None:
    """For each case, each measure at 10M ratings by shape, and its worst growth over any tenfold step."""
    from harness import print_table

    def row(case: str) -> Iterable[str]:
        yield f"`{case}`"
        for at in range(len(MEASURES)):
            found = [[results.get(f"{case} {shape} {size}", [None] * 3)[at] for size in SIZES] for shape in SHAPES]
            steps = [after / before for own in found for before, after in pairwise(own) if before and after]
            yield " / ".join(_shown(own[-1]) for own in found)
            yield f"{max(steps):.1f}×" if steps else "-"

    print_table(["Case", *(part for name in MEASURES for part in (name, "Growth"))], map(row, cases(0, 0, 0)))


def _shown(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:.{0 if figure >= 10 else 1}f}"


def netflix(words: set[str]) -> None:
    folder = FOLDER / "netflix"
    generate(folder, 10**8, 480_000, 17_770)
    lines = {"prepare": "prepare ratings.csv --items=items.csv --out=dataset"}
    for name in ("bayes", "mfsae"):
        lines[f"train:{name}"] = f"train dataset --model={name} --set=model.epochs=3 --out=again"
    for case in [case for case in lines if case in words] or lines:
        print(case, "{0:.0f} s, {2:.0f} MB".format(*measure(folder, lines[case])))
        print((folder / "log").read_text())


def start_up() -> None:
    for line in ("--help", "train ratings.csv --out=model --set=sed=1"):
        times = []
        for _ in range(5):
            began = time.perf_counter()
            subprocess.run([sys.executable, "-m", "ratecast", *line.split()], capture_output=True)
            times.append(time.perf_counter() - began)
        print(f"ratecast {line}: {min(times):.2f} s")


if __name__ == "__main__":
    if "start" in sys.argv:
        start_up()
    else:
        (netflix if "netflix" in sys.argv else growth)(set(sys.argv[1:]))
