"""The batched solver against one dense solve per row."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ratecast.models import rows
from ratecast.parallel.group import Group


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 80), st.integers(1, 9), st.integers(1, 6), st.floats(0.05, 1), st.booleans())
def test_enough_steps_solve_every_row_exactly(users, items, width, density, in_blocks):
    random = np.random.default_rng(0)
    rated = random.random((users, items)) < density
    rated[0, 0] = True
    ratings = random.normal(size=rated.shape).astype(np.float32)
    user, item = (index.astype(np.int32) for index in np.nonzero(rated))
    with pytest.MonkeyPatch.context() as patch:
        if in_blocks:
            patch.setattr(rows, "CACHED_FLOATS", 8)
            patch.setattr(rows, "SHARED_CACHE_FLOATS", 4)
            patch.setattr(rows, "CELLS_PER_RUN", 1)
        both = rows.sides(user, item, rated.shape, width, Group(), ratings[rated])
    for side, mask, targets in zip(both, (rated, rated.T), (ratings, ratings.T), strict=True):
        own, table, root = (random.normal(size=(count, width)) for count in (*mask.shape, width))
        precision, strength = root @ root.T + np.eye(width), random.uniform(0.5, 2, (len(mask), 1))
        expected = [
            np.linalg.solve(pull * precision + table[has].T @ table[has], table[has].T @ target[has])
            for has, target, pull in zip(mask, targets, strength, strict=True)
        ]
        own, table, precision, strength = (torch.tensor(part).float() for part in (own, table, precision, strength))
        found = side.ridge(own, table, side.values[0], precision, strength, width + 2)
        np.testing.assert_allclose(found, expected, atol=1e-3)
