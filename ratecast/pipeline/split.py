"""`split`: the training and test ratings of `compare` and `train`, as files for another library."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from ratecast.errors import InputError
from ratecast.etl.reading.sources import find_files, is_path
from ratecast.evaluation.cuts import Cut, split_configs
from ratecast.parallel.group import Group
from ratecast.pipeline.prepare import ready_dataset, stored_dataset
from ratecast.pipeline.request import Path, Request, Source
from ratecast.pipeline.results import Result
from ratecast.pipeline.running import SplitOptions, with_settings
from ratecast.pipeline.stages import current_dataset
from ratecast.pipeline.written import Written
from ratecast.storage.location import Location

RECORD = "splits"  # names the record of which files are this command's


@dataclass(frozen=True)
class Splits(Result):
    """For each split: its number, seed and fold, and its two files with their numbers of rows."""

    out: str
    splits: list[dict[str, Any]]

    def summary(self) -> list[str]:
        return ["{train}: {train_rows:,} ratings; {test}: {test_rows:,}".format(**own) for own in self.splits]


def split(
    data: Source = None,
    out: Path | None = None,
    *,
    repeats: int | None = None,
    folds: int | None = None,
    new_items: float | None = None,
    format: str = "csv",
    **options: Unpack[SplitOptions],
) -> Splits:
    """Write `train.csv` and `test.csv` into the folder `out`; of several splits, `train-1.csv` and so on."""
    if format not in ("csv", "parquet"):
        raise InputError(f"--format takes csv or parquet, and not '{format}'.")
    request = Request.of(with_settings(options, repeats, folds, new_items, {}), data)
    folder = Location.of(request.out(out, "splits"))
    written, found = Written(folder / RECORD), []
    with written.together():  # a new training file beside an old test file would leak the test's ratings
        dataset = ready_dataset(request) or current_dataset(request, folder)[0]
        configs = split_configs(request.config, dataset, 1)
        endings = [f"{f'-{at + 1}' * (len(configs) > 1)}.{format}" for at in range(len(configs))]
        names = [part + ending for ending in endings for part in ("train", "test")]
        written.check_replaceable(names)
        _check_not_read(request, [folder / name for name in names])
        everyone = range(len(dataset.first_users) - 1)
        times = dataset.ratings(everyone, "time").time if dataset.manifest["summary"]["timed"] else None
        for number, (config, ending) in enumerate(zip(configs, endings, strict=True), 1):
            cut = Cut(dataset, config, Group())
            fold = config.split.fold if config.split.folds else None
            own: dict[str, Any] = {"split": number, "seed": config.seed, "fold": fold}
            for part, mask in ("train", cut.is_training), ("test", cut.is_held):
                written.write(folder / (part + ending), _table(cut, mask, times))
                own |= {part: str(folder / (part + ending)), f"{part}_rows": int(mask.sum())}
            found.append(own)
    return Splits(str(folder), found)


def _check_not_read(request: Request, outputs: list[Location]) -> None:
    """An earlier split's files may be replaced, but not while they are the ratings being split."""
    for name in ("ratings", "test"):
        if is_path(source := request.source(name)) and not stored_dataset(source):
            for file in set(map(str, find_files(source, name))) & set(map(str, outputs)):
                raise InputError(f"{file} is the input, and would be replaced. Choose another --out.")


def _table(cut: Cut, mask: np.ndarray, times: np.ndarray | None) -> pa.Table:
    (users, items), ratings = cut.ids(), cut.share.ratings.where(mask)
    columns = {"user": users.take(ratings.user), "item": items.take(ratings.item), "rating": ratings.rating}
    return pa.table(columns | ({} if times is None else {"time": pa.array(times[mask], from_pandas=True)}))
