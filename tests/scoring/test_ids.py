"""Looking ids up: every shortcut gives what a dictionary of their texts gives."""

from unicodedata import normalize

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from ratecast.scoring.ids import IdIndex, lengthened

NUMBERS = st.integers(0, 40)
ODD = st.sampled_from(["007", "-3", "+5", "0x10", "1.0", "a", "4294967296", "9007199254740993"])
ASKED = st.none() | st.integers(-4, 50) | st.sampled_from([2**32, 2**32 + 7, 2**53 + 1, -(2**63)])
WORDS = st.builds(normalize, st.sampled_from(["NFC", "NFD"]), st.text("eéñが한中", min_size=1, max_size=2))


@settings(derandomize=True, deadline=None)
@given(st.sets(NUMBERS.map(str), min_size=1), st.sets(ODD, max_size=1), st.lists(ASKED), st.booleans())
def test_integers_and_text_find_the_same_ids(plain, odd, asked, is_sorted):
    known = sorted(plain | odd, reverse=not is_sorted)
    index, numbers = IdIndex(pa.array(known), is_sorted), pa.array(asked, pa.int64())
    expected = [known.index(str(own)) if str(own) in known else -1 for own in asked]
    assert index(numbers).tolist() == index(numbers.cast(pa.string())).tolist() == expected
    assert [index(numbers[at : at + 1].cast(pa.string()))[0] for at in range(len(asked))] == expected


@settings(derandomize=True, deadline=None)
@given(st.sets(WORDS, min_size=1), st.lists(WORDS), st.booleans())
def test_an_id_is_found_as_it_stands_or_else_in_its_other_unicode_form(known, asked, is_sorted):
    known = sorted(known, reverse=not is_sorted)
    by_letters = {normalize("NFC", own): at for at, own in enumerate(known)}
    expected = [known.index(own) if own in known else by_letters.get(normalize("NFC", own), -1) for own in asked]
    assert IdIndex(pa.array(known), is_sorted)(pa.array([*asked, None], pa.string())).tolist() == [*expected, -1]


def test_batches_outgrow_the_known_ids_and_keep_their_rows(monkeypatch):
    monkeypatch.setattr("ratecast.scoring.ids.LONG_BATCH_BYTES", 400)  # half of the buffer that the slices share
    table = pa.table({"row": range(100)})
    batches = list(lengthened(table.to_batches(7), pa.array(range(3)), pa.array(range(15))))
    assert [len(batch) for batch in batches] == [35, 35, 30]
    assert pa.Table.from_batches(batches) == table
