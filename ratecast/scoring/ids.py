"""From users' and items' own ids to a model's indices."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ratecast.etl.reading.ids import are_ascii, in_other_form

SEARCH_BELOW = 1 / 20  # ids for each known one: a hash table of the known ones then costs more than searches do
NUMBERS_PER_ID = 64  # at most, for a table with a place for each number
LONG_BATCH_BYTES = 256 << 20


@dataclass(frozen=True)
class IdIndex:
    known: pa.Array
    is_sorted: bool = True

    def __call__(self, ids: pa.Array) -> np.ndarray:
        """The position of each id, which is an integer, or text in either Unicode form; -1 if it is not known."""
        if pa.types.is_integer(ids.type):
            return self._of_integers(ids)
        found = self._of_text(ids)
        if (missed := found < 0).any() and not are_ascii(odd := ids.filter(missed)):
            found = found.copy()
            found[missed] = self._of_text(in_other_form(odd))
        return found

    def _of_text(self, ids: pa.Array) -> np.ndarray:
        if len(ids) >= SEARCH_BELOW * len(self.known) or not self.is_sorted:
            return pc.index_in(ids, self.known).fill_null(-1).to_numpy()
        at = pc.search_sorted(self.known, ids.fill_null("")).to_numpy().astype(np.int64).clip(max=len(self.known) - 1)
        return np.where(pc.equal(self.known.take(at), ids).fill_null(False).to_numpy(False), at, -1)

    def _of_integers(self, ids: pa.Array) -> np.ndarray:
        if self._by_number is not None and not ids.null_count:
            numbers = ids.to_numpy().astype(np.uint64)  # a negative one lands beyond the table, as a large one does
            return self._by_number[np.minimum(numbers, len(self._by_number) - 1, out=numbers).view(np.int64)]
        coded = ids.dictionary_encode()  # so that each is turned into text once
        return np.append(self(coded.dictionary.cast(pa.string())), np.int32(-1))[coded.indices.fill_null(-1).to_numpy()]

    @cached_property
    def _by_number(self) -> np.ndarray | None:
        """Each number's position, and then -1. None unless the known ids are small numbers, spelt as numbers are."""
        try:
            numbers = self.known.cast(pa.uint32())
        except pa.ArrowInvalid:
            return None
        size = (pc.max(numbers).as_py() or 0) + 2
        if size > NUMBERS_PER_ID * len(numbers) or not numbers.cast(self.known.type).equals(self.known):
            return None
        table = np.full(size, -1, np.int32)
        table[numbers.to_numpy()] = np.arange(len(numbers))
        return table


def lengthened(batches: Iterable[pa.RecordBatch], *known: pa.Array) -> Iterator[pa.RecordBatch]:
    """Each look-up hashes all the known ids anew. In batches longer than those, that stays a part of the cost."""
    least, held, rows, size = 2 * max(map(len, known)), [], 0, 0
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= least or size >= LONG_BATCH_BYTES:
            yield _joined(held)
            held, rows, size = [], 0, 0
    if held:
        yield _joined(held)


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return pa.concat_batches(batches) if batches[1:] else batches[0]
