import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ratecast
from ratecast.dataset import sample as generator
from ratecast.dataset.sample import Sample, Shape


@given(st.integers(100, 3000), st.integers(0, 99))
def test_any_size_is_exact_and_has_no_repeats(count, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(generator, "BATCH_RATINGS", 500)
        ratings = pd.concat(batch.to_pandas() for batch in Sample(Shape.of(count), seed).ratings())
    assert len(ratings) == len(ratings.drop_duplicates(["user", "item"])) == count
    assert ratings["rating"].between(1, 5).all()


def test_users_and_items_have_long_tails():
    ratings = next(Sample(Shape.of(100_000)).ratings()).to_pandas()
    for side in ("user", "item"):
        counts = ratings[side].value_counts()
        assert counts.max() > 8 * np.median(counts)


def test_the_seed_decides_the_files(tmp_path):
    def made(seed):
        return [(tmp_path / name).read_bytes() for name in ratecast.sample(tmp_path, 500, seed=seed).files]

    assert made(1) == made(1) != made(2)


def test_the_users_own_ratings_are_not_replaced(tmp_path):
    (tmp_path / "ratings.csv").write_text("mine")
    with pytest.raises(ratecast.InputError, match="not written by this command"):
        ratecast.sample(tmp_path, 500)
    assert (tmp_path / "ratings.csv").read_text() == "mine"


def test_items_is_the_size_of_the_catalogue_as_on_the_command_line(tmp_path):
    ratecast.sample(tmp_path, 200, items=50)
    assert len(pd.read_csv(tmp_path / "items.csv")) == 50
