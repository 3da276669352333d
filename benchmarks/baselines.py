"""`svd` and `svdpp` beside Surprise on split 0, on one thread: at Surprise's default settings, and at ours.

Arguments narrow the run to some datasets or models. Surprise's SVD++ takes minutes on ml-1m.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import surprise
from harness import best_seconds, one_thread, print_table, split_zero, surprise_trainset

import ratecast

DATA = ["ml-100k", "ml-1m"]
PEERS = {  # each with what turns our `paper` preset into its defaults
    "svd": (surprise.SVD, {"model.factors": 100, "model.epochs": 20}),
    "svdpp": (partial(surprise.SVDpp, cache_ratings=True), {}),
}


def measure(name: str, models: list[str]) -> Iterator[list[Any]]:
    training, test, _ = split_zero(name)
    trainset = surprise_trainset(training)
    with tempfile.TemporaryDirectory() as folder:
        ratecast.prepare(training, f"{folder}/dataset", test=test)
        train = partial(ratecast.train, f"{folder}/dataset", f"{folder}/model", refit=False)
        for model in models:
            algorithm, equal = PEERS[model]
            ours = {
                "equal settings": train(model=model, preset="paper", set=equal),
                "`default`": train(model=model),
            }
            began = time.perf_counter()
            peer = algorithm(random_state=0).fit(trainset)
            seconds = time.perf_counter() - began
            rmse = surprise.accuracy.rmse(peer.test(test.itertuples(index=False)), verbose=False)
            yield [name, f"Surprise {type(peer).__name__}", f"{rmse:.4f}", f"{seconds:.2f}", ""]
            for label, own in ours.items():
                timing = f"{own.fit_seconds:.2f}", f"{seconds / own.fit_seconds:.1f}×"
                yield [name, f"`{model}`, {label}", f"{own.rmse:.4f}", *timing]


if __name__ == "__main__":
    words = set(sys.argv[1:])
    if unknown := words - {*DATA, *PEERS}:
        raise SystemExit(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join([*DATA, *PEERS])}.")
    names, chosen = ([word for word in known if word in words] or list(known) for known in (DATA, PEERS))
    one_thread()
    importing = partial(
        subprocess.run, [sys.executable, "-c", "import ratecast.pipeline.train, ratecast.pipeline.worker"], check=True
    )
    print(f"Start-up: {best_seconds(importing, 1):.1f} s")
    print_table(["Data", "Model", "RMSE", "Fit, s", "Speed"], (row for name in names for row in measure(name, chosen)))
