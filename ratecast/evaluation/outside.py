"""Another library's predictions, matched to a split's held-out ratings."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.config import Data
from ratecast.dataset.folder import Ratings
from ratecast.errors import InputError
from ratecast.etl import roles
from ratecast.etl.matching import as_known
from ratecast.etl.reading.sources import open_tables
from ratecast.etl.reading.table import Table, plain
from ratecast.etl.reading.values import DECIMAL_COMMA, as_ids, as_numbers, is_text
from ratecast.scoring.ids import IdIndex
from ratecast.scoring.rated import cell_keys

NAMES = ("prediction", "predictions", "predicted", "predictedrating", "pred", "est", "estimate", "yhat", "score")
SURPRISE = {"uid": "user", "iid": "item"}  # as its predictions name them


def read_predictions(source: str, data: Data, held: Ratings, users: pa.Array, items: pa.Array) -> np.ndarray:
    """One for each held-out rating, in order. `users` and `items` are the dataset's ids. Other pairs are ignored."""
    wanted, places, values = cell_keys(held.user, held.item), [], []
    for table in open_tables(source, "predictions", data.encoding, roles.ALL_NAMES | {*NAMES, *SURPRISE}):
        rows, user, item, numbers = _read(table)
        keys = cell_keys(_index(user, users), _index(item, items))
        place = np.searchsorted(wanted, keys).clip(max=len(wanted) - 1)
        is_held = wanted[place] == keys
        for row in rows[is_held & np.isnan(numbers)][:1]:
            raise InputError(f"Row {row:,} of {table.name} has no finite number as its prediction.")
        places.append(place[is_held])
        values.append(numbers[is_held])
    place, value, predicted = np.concatenate(places), np.concatenate(values), np.full(len(wanted), np.nan)
    predicted[place] = value

    def pair(at: int) -> str:
        return f"user '{users[held.user[at]]}' and item '{items[held.item[at]]}'"

    if len(missing := np.flatnonzero(np.isnan(predicted))):
        raise InputError(
            f"{source} lacks {len(missing):,} of the {len(wanted):,} held-out pairs, such as {pair(int(missing[0]))}. "
            "Predict every row of the test file, and give `split` and `compare` the same data, seed and split flags."
        )
    for at in place[predicted[place] != value][:1]:
        raise InputError(f"{source} has two different predictions for {pair(at)}.")
    return predicted


def _read(table: Table) -> tuple[np.ndarray, pa.Array, pa.Array, np.ndarray]:
    """The rows' numbers, users, items and predictions. All at once: each look-up of ids hashes all the known ones."""
    batches = list(table.batches(_columns(table)))
    if not batches:
        raise InputError(f"{table.name} has no predictions.")
    for rows in batches:
        rows.refuse_malformed(table.name)
    user, item, values = (pa.concat_arrays([rows.columns[at] for rows in batches]) for at in range(3))
    numbers = np.concatenate([rows.numbers for rows in batches])
    return numbers, as_ids(user, table.name), as_ids(item, table.name), _numbers(values)


def _columns(table: Table) -> list[int]:
    """The user's, the item's and the prediction's."""
    names = [plain(name) for name in table.names] if table.has_header else []
    if not names and len(table.names) == 3:
        return [0, 1, 2]
    predicted = next((name for name in NAMES if name in names), None)
    found = {SURPRISE[name]: at for at, name in enumerate(names) if name in SURPRISE}
    found |= {role: matches[0] for role in ("user", "item") if len(matches := roles.named_like(table, role)) == 1}
    if predicted is None or len(found) < 2:
        # A column named `rating` is more likely to be the truth, copied from the test file.
        has = f"the columns {', '.join(table.names[:12])}" if names else f"{len(table.names)} columns and no header"
        raise InputError(f"{table.name} has {has}. Predictions need a header with user, item and prediction.")
    return [found["user"], found["item"], names.index(predicted)]


def _numbers(column: pa.Array) -> np.ndarray:
    """NaN for what is no number. 3,125 could be thousands, unless a value such as 3,5 shows the comma to be decimal."""
    if is_text(column) and pc.match_substring_regex(column, DECIMAL_COMMA).true_count:
        column = pc.replace_substring(column, ",", ".")
    return as_numbers(column).to_numpy(zero_copy_only=False)


def _index(ids: pa.Array, known: pa.Array) -> np.ndarray:
    """-1 for an unknown id. An exported CSV file has a quote before an id that a spreadsheet would run."""
    index, ids = IdIndex(known.cast(ids.type)), as_known(ids, known)
    found = index(ids)
    return np.where(found >= 0, found, index(pc.replace_substring_regex(ids, "^'", "")))
