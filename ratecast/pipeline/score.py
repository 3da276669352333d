"""`load`, `predict` and `recommend`: a model put to use."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.ahead import ahead
from ratecast.config import Config, Recommend
from ratecast.errors import InputError
from ratecast.etl.pairs import Scorer, open_pairs, read_ids
from ratecast.etl.reading.typed import is_spark_frame
from ratecast.pipeline.engines import load_engine
from ratecast.pipeline.request import DataOptions, Path, Request, Source
from ratecast.pipeline.results import Rows
from ratecast.pipeline.updates import read_fresh, with_new_items
from ratecast.progress import log, progress
from ratecast.scoring.fold_in import fold_in
from ratecast.scoring.ids import lengthened
from ratecast.scoring.model import Model
from ratecast.scoring.predictions import PairScorer
from ratecast.scoring.top_n import Wanted, known_items, recommend_users, shelf_of
from ratecast.storage.location import Location
from ratecast.storage.tables import check_output, write_output

PREDICTED = ("prediction", "basis")
RECOMMENDED = ("user", "rank", "item", "score", *PREDICTED)


def load(model: Path | Model) -> Model:
    """Read a model folder once, to pass to many calls in place of its path."""
    return model if isinstance(model, Model) else Model.open(Location.of(model))


def predict(
    model: Path | Model,
    pairs: Source,
    out: Path | None = None,
    *,
    ratings: Source = None,
    interval: float | None = None,
    **options: Unpack[DataOptions],
) -> Rows:
    """The rows of `pairs` in order, each with a `prediction` and its `basis`.

    `ratings` are fresh ones to fold in, and `items` and `facts` describe new items. With an `interval` such as 0.9,
    that share of ratings lies between the columns `low` and `high`.
    """
    config = Request.of(options).config
    file, loaded = checked_output(out, PREDICTED), with_new_items(load(model), options)
    fresh = read_fresh(loaded, ratings, options.get("seen"), config.data)
    folded = fold_in(loaded, fresh) if fresh else None
    score = Scorer(PairScorer(loaded, folded, interval), _all_users(loaded, folded), loaded.item_ids)
    if interval is not None:
        score.columns(score.users[:0], score.items[:0])  # what is wrong with it shows before an engine starts
    if _on_spark(config, pairs):
        with load_engine("spark_etl.scoring").predicting(config, pairs, score) as (batches, columns):
            return deliver(_noting_unknown(batches), file, "Predicting", columns.id_names)
    tables, columns = open_pairs(pairs, config.data, score)
    read = (batch for table in tables for batch in lengthened(columns.read(table), score.users, score.items))
    extend = partial(columns.extend, score=score)
    # Threads score while the file is written. They would only slow a small call down.
    batches = (scored.result() for _, scored in ahead(extend, read)) if file else map(extend, read)
    return deliver(_noting_unknown(batches), file, "Predicting", columns.id_names)


def recommend(
    model: Path | Model,
    users: Source = None,
    out: Path | None = None,
    *,
    ratings: Source = None,
    rank_by: str | None = None,
    candidates: Source = None,
    exclude: Source = None,
    **options: Unpack[DataOptions],
) -> Rows:
    """The `top` items for each user, never one that they have rated or seen.

    `users`, `candidates` and `exclude` are each a list of ids, or a file or table of them. `ratings` and `seen` are
    fresh ones to fold in, and `items` and `facts` describe new items. By default, the users are all of the model's,
    and then the new ones among the fresh.
    """
    config = configured(options, {"recommend.rank_by": rank_by})
    file, loaded = checked_output(out, RECOMMENDED), with_new_items(load(model), options)
    asked = config.recommend or Recommend()
    chosen = _read_items(loaded, asked.candidates if candidates is None else candidates, "candidates", config)
    barred = _read_items(loaded, asked.exclude if exclude is None else exclude, "items to exclude", config)
    if chosen is not None and len(chosen) and not len(known_items(loaded, chosen)):
        raise InputError("The model has none of the candidates. Check their ids, or describe new items with --items.")
    wanted = Wanted(asked.top, shelf_of(loaded, chosen, barred), asked.rank_by, config.ranking.relevant)
    fresh = read_fresh(loaded, ratings, options.get("seen"), config.data)
    if users is None:
        folded = fold_in(loaded, fresh) if fresh else None
        ids = _all_users(loaded, folded)
    else:
        known = pa.concat_arrays([loaded.user_ids, fresh.users]) if fresh else loaded.user_ids
        ids = read_ids(users, "user", config.data, known)
        folded = fold_in(loaded, fresh.of(ids)) if fresh else None
    if users is not None and asked.rank_by == "blend":
        _note_strangers(ids, [loaded, folded] if folded else [loaded])
    if config.engine == "spark":
        with load_engine("spark_etl.scoring").recommending(config, loaded, ids, wanted, folded) as batches:
            return deliver(batches, file, "Recommending", ("user", "item"))
    return deliver(recommend_users(loaded, ids, wanted, folded), file, "Recommending", ("user", "item"))


def configured(options: Mapping[str, Any], keys: Mapping[str, Any]) -> Config:
    """The options' config, with the keys that a command's own keywords stand for."""
    given = {key: value for key, value in keys.items() if value is not None}
    return Request.of({**options, "set": {**(options.get("set") or {}), **given}}).config


def _all_users(model: Model, folded: Model | None) -> pa.Array:
    if folded is None:
        return model.user_ids
    return pa.concat_arrays([model.user_ids, folded.user_ids.filter(model.user_index(folded.user_ids) < 0)])


def _read_items(model: Model, source: Source, what: str, config: Config) -> pa.Array | None:
    if source is None:
        return None
    ids = read_ids(source, "item", config.data, model.item_ids)
    if unknown := len(ids) - len(known_items(model, ids)):
        log.warning(f"{unknown:,} of the {len(ids):,} {what} are not in the model, and are passed over")
    return ids


def _note_strangers(ids: pa.Array, models: list[Model]) -> None:
    if strangers := np.count_nonzero(sum(model.rated.counts(model.user_index(ids)) for model in models) == 0):
        log.info(f"{strangers:,} of {len(ids):,} users have no history: they get popular, well-liked items (new_user)")


def _noting_unknown(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    rows = unknown = 0
    for batch in batches:
        yield batch
        rows, unknown = rows + len(batch), unknown + pc.not_equal(batch["basis"], "known").true_count
    if unknown > rows / 2:
        log.warning(f"{unknown:,} of {rows:,} pairs have a user or item that the model has no ratings of")


def _on_spark(config: Config, source: Source) -> bool:
    return config.engine == "spark" if "engine" in config.model_fields_set else is_spark_frame(source)


def checked_output(out: Path | None, own_columns: Sequence[str]) -> Location | None:
    if out is None:
        return None
    check_output(Location.of(out), own_columns)
    return Location.of(out)


def deliver(batches: Iterable[pa.RecordBatch], file: Location | None, label: str, ids: Sequence[str]) -> Rows:
    def counted() -> Iterator[pa.RecordBatch]:
        rows = 0
        with progress(label) as advance:
            for batch in batches:
                yield batch
                advance(rows := rows + len(batch), "rows")

    if file is not None:
        return Rows(write_output(file, counted(), ids), str(file))
    table = pa.Table.from_batches(counted())
    return Rows(len(table), table=table)
