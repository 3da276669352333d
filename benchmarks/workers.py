"""An epoch on two Ray workers against one, a thread each: 10M generated ratings, 70,000 users, 10,000 items.

The argument is the model: `bayes` or `mfsae`.
"""

import os
import resource
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil
from harness import best_seconds, print_table

import ratecast
from ratecast.config import Config, load_config
from ratecast.dataset.folder import Dataset
from ratecast.parallel.group import Group
from ratecast.progress import log
from ratecast.storage.location import Location
from ratecast.training.fit import Fit
from ratecast.training.share import Share
from ray_app.engine import open_engine

EPOCHS = 8
TIMED = 5  # the index of an ordinary epoch: the first sweeps of `bayes` do more


@dataclass(frozen=True)
class Timing:
    """A job for the workers. Each figure is the largest of theirs."""

    dataset: Location
    config: Config

    def __call__(self, group: Group) -> list[float]:
        idle = psutil.Process().memory_info().rss
        share = Share(Dataset.open(self.dataset), self.config, group)
        fit = Fit(self.config.model, *share.problem(~share.held))
        trainer, summed = fit.trainer, group.bytes_summed
        seconds = best_seconds(lambda: fit.epoch(TIMED), EPOCHS)
        per_epoch = (group.bytes_summed - summed) / EPOCHS
        state = sum(tensor.nbytes for side in vars(trainer.state()).values() for tensor in side.values())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - idle
        size, group.size = group.size, 1  # no sums: what is left is the cost of sharing the machine's memory
        apart, group.size = best_seconds(lambda: fit.epoch(TIMED), EPOCHS // 2), size
        figures = group.gather([seconds, apart, len(share.ratings), state, peak, idle, per_epoch])
        return [max(column) for column in zip(*figures, strict=True)]


def main(model: str) -> None:
    log.setLevel("WARNING")
    os.environ["PYTHONPATH"] = str(Path(__file__).parent.resolve())  # where the workers find `Timing`
    from workers import Timing

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        ratecast.sample(f"{folder}/sample", ratings=10_000_000, users=70_000, items=10_000)
        ratecast.prepare(f"{folder}/sample/ratings.csv", f"{folder}/dataset", items=f"{folder}/sample/items.csv")
        for count in (1, 2):
            config = load_config({"training": {"workers": count, "device": "cpu"}, "ray.cpus_per_worker": 1})
            config = load_config(config, {"model.name": model, "split.holdout": 0})
            with open_engine(config, Location.of(folder)) as engine:
                rows.append(engine.train(Timing(Location.of(f"{folder}/dataset"), config)))
    header = ["Workers", "Epoch, s", "With no sums, s", "Ratings each", "Parameters and state, MB"]
    header += ["Peak over idle, MB", "Idle, MB", "Summed per epoch, MB"]
    shown = [
        [count, f"{seconds:.2f}", f"{apart:.2f}", f"{ratings:,}", *(f"{size / 1e6:,.1f}" for size in sizes)]
        for count, (seconds, apart, ratings, *sizes) in enumerate(rows, 1)
    ]
    one, two = rows
    speeds, shares = (f"{one[at] / two[at]:.2f}×" for at in (0, 1)), (f"{two[at] / one[at]:.0%}" for at in (2, 3, 4))
    print_table(header, [*shown, ["Two to one", *speeds, *shares, "", ""]])


if __name__ == "__main__":
    main(sys.argv[1])
