"""How often a checkpoint is due, on a clock that the test turns."""

from types import SimpleNamespace

import numpy as np
import pytest

from ratecast.dataset.folder import Ratings
from ratecast.models.contract import State
from ratecast.parallel.group import Group
from ratecast.storage.location import Location
from ratecast.training import checkpoints


@pytest.mark.parametrize(("given", "saving", "wait"), [(None, 1, 30), (None, 10, 200), (45, 10, 45)])
def test_a_slow_checkpoint_is_taken_less_often_unless_the_interval_is_given(given, saving, wait, tmp_path, monkeypatch):
    clock, none = SimpleNamespace(now=0), np.zeros(0, np.int32)

    def write_slowly(*_):
        clock.now += saving

    monkeypatch.setattr(checkpoints, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(checkpoints, "write_arrays", write_slowly)
    share = SimpleNamespace(users_of={}, group=Group(), ratings=Ratings(none, none, none), held=none.astype(bool))
    own = checkpoints.Checkpoints(Location.of(tmp_path), "key", given, share, np.zeros(0, np.float32))
    own.save(State({}, {}), {})
    clock.now += wait - 1
    assert not own.is_due()
    clock.now += 1
    assert own.is_due()
