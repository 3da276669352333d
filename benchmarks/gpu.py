"""One GPU: `epochs` on generated ratings, and `whole` fits of every model on ML-1M beside the machine's CPU.

With the word `cpu`, the same code runs without a GPU, on a hundredth of the generated ratings, to try it out.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from fencf_epoch import problem_of, trainer_of
from harness import print_table, split_zero

import ratecast
from ratecast.models import MODELS
from ratecast.progress import log

LARGE_BATCH = 1 << 20  # that of NVIDIA's NCF benchmark
RUNS: dict[tuple[int, int, int], list[dict[str, Any]]] = {  # by ratings, users and items
    (20_000_000, 138_000, 27_000): [  # as MovieLens 20M
        {"name": "fencf", "preset": "paper", "batch": LARGE_BATCH},
        {"name": "fencf", "preset": "paper", "batch": LARGE_BATCH, "precision": "float32"},
        {"name": "fencf", "batch": LARGE_BATCH},
        {"name": "fencf"},
        {"name": "mfsae"},
    ],
    (100_000_000, 480_000, 17_770): [{"name": "bayes"}],  # as Netflix
}
TIMED_EPOCHS = 8  # two rounds of the sweeps of `bayes`, whose every fourth does more


def generated(count: int, users: int, items: int) -> dict[str, np.ndarray]:
    """Exactly `count` distinct pairs, with a long tail of users and of items."""
    random = np.random.default_rng(0)
    user, item = ((random.random(count * 3 // 2) ** 2 * size).astype(np.int64) for size in (users, items))
    pairs = np.sort(user * items + item)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    user, item = np.divmod(pairs[np.linspace(0, len(pairs) - 1, count).astype(np.int64)], items)
    return {"user": user, "item": item, "rating": random.integers(1, 6, count)}


def epochs(device: str) -> Iterator[list[Any]]:
    for (count, users, items), models in RUNS.items():
        shape = (count, users, items) if device == "cuda" else (count // 100, users // 10, items // 10)
        problem = problem_of(generated(*shape), device)
        for model in models:
            began = time.perf_counter()
            trainer = trainer_of(problem, **model)
            trainer.epoch(0).item()  # reading the error waits for the device
            started = time.perf_counter()
            for index in range(3, 3 + TIMED_EPOCHS):
                trainer.epoch(index).item()
            seconds, ratings = (time.perf_counter() - started) / TIMED_EPOCHS, len(problem.rating)
            label = ", ".join(f"{key} {value}" for key, value in model.items())
            yield [label, f"{ratings:,}", f"{started - began:.1f}", f"{seconds:.3f}", f"{ratings / seconds / 1e6:.0f}"]


def whole(device: str) -> Iterator[list[Any]]:
    training, test, items = split_zero("ml-1m")
    with tempfile.TemporaryDirectory() as folder:
        ratecast.prepare(training, f"{folder}/dataset", test=test, items=items)
        train = partial(ratecast.train, f"{folder}/dataset", f"{folder}/model", refit=False)
        train(model="als", device=device)  # the device's libraries load on first use
        for name in MODELS:
            results = [train(model=name, device=own) for own in ("cpu", device)]
            yield [name, *(f"{result.rmse:.4f}, {result.fit_seconds:.1f} s" for result in results)]


if __name__ == "__main__":
    device, tables = "cpu" if "cpu" in sys.argv else "cuda", {"epochs", "whole"} & set(sys.argv) or {"epochs", "whole"}
    log.setLevel("WARNING")
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit(print("Skipped: PyTorch sees no GPU."))
    print(torch.cuda.get_device_name() if device == "cuda" else "No GPU", "with torch", torch.__version__)
    if "epochs" in tables:
        header = ["Model", "Ratings", "Set-up and first epoch, s", "Epoch, s", "Million ratings a second"]
        print_table(header, epochs(device))
    if "whole" in tables:
        print_table(["Model", "CPU", "GPU"], whole(device))
