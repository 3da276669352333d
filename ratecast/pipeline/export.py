"""`export`: a model's vectors under the user's own ids, for a vector index or another program."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np
import pyarrow as pa

from ratecast.errors import InputError
from ratecast.models.scorer import Scorer
from ratecast.pipeline.request import Options, Path, Request
from ratecast.pipeline.results import Files
from ratecast.pipeline.score import load
from ratecast.scoring.model import Model
from ratecast.storage.location import Location
from ratecast.storage.scratch import staged
from ratecast.storage.store import Store
from ratecast.storage.tables import check_output, write_output

FORMATS = ("parquet", "csv")
BATCH_ROWS = 1 << 14


def export(
    model: Path | Model, out: Path | None = None, *, format: str = "parquet", **options: Unpack[Options]
) -> Files:
    """Write `users` and `items` into the folder `out`: the id, `exposure`, and if the model has them, `bias`, `vector`.

    For a factorisation, a rating before clipping is both biases plus the vectors' product.
    """
    if format not in FORMATS:
        raise InputError(f"--format is {' or '.join(FORMATS)}, not '{format}'.")
    folder, loaded = Location.of(Request.of(options).out(out, "vectors")), load(model)
    if (folder.exists() and not folder.is_folder()) or Store(folder, "model").manifest():
        raise InputError(f"{folder} is a file, a model or a dataset. Give --out a folder of its own.")
    predictor, files = loaded.predictor, {side: folder / f"{side}s.{format}" for side in ("user", "item")}
    for side, file in files.items():
        check_output(file, (side, "exposure"))
    unit = (predictor.scale.high - predictor.scale.low) / 4
    sides = {
        "user": (loaded.user_ids, predictor.user_known, loaded.exposure.user_vectors, unit, 0),
        "item": (loaded.item_ids, predictor.scorer.item_covered, loaded.exposure.item_vectors, 1, 1),
    }
    with staged(folder, "export") as stage:  # one model's users are of no use with another's items
        for side, (ids, kept, exposure, stretch, is_item) in sides.items():
            columns = {"exposure": exposure}
            if _has_vectors(predictor.scorer):
                bias, vectors = (getattr(predictor.scorer, f"{side}_{name}") for name in ("bias", "vectors"))
                origin = is_item * (predictor.scale.low - unit)
                columns |= {"bias": bias * unit + origin, "vector": vectors * stretch}
            write_output(stage / files[side].name, _batches(side, ids, np.flatnonzero(kept), columns), [side])
    return Files(str(folder), [file.name for file in files.values()])


def _has_vectors(scorer: Scorer) -> bool:
    return hasattr(scorer, "item_vectors")


def _batches(side: str, ids: pa.Array, rows: np.ndarray, columns: dict[str, np.ndarray]) -> Iterator[pa.RecordBatch]:
    for start in range(0, len(rows), BATCH_ROWS):
        own = rows[start : start + BATCH_ROWS]
        yield pa.record_batch({side: ids.take(own)} | {name: _column(table[own]) for name, table in columns.items()})


def _column(table: np.ndarray) -> pa.Array:
    if table.ndim == 1:
        return pa.array(table)
    return pa.ListArray.from_arrays(np.arange(len(table) + 1, dtype=np.int32) * table.shape[1], table.reshape(-1))
