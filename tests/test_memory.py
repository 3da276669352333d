"""A model that cannot fit, under a real limit on the process's memory."""

import resource
from functools import partial

import pytest

from tests.ray.runs import flags


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9,) * 2)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    rows = (f"{user},{user % 50},{user % 5 + 1}\n" for user in range(100_000))
    (folder / "ratings.csv").write_text("user,item,rating\n" + "".join(rows))
    return folder / "ratings.csv"


def test_a_model_above_the_limit_is_refused_with_the_figures(cli, wide, tmp_path):
    settings = flags({"model.name": "mfsae", "model.hidden": 16_000})
    said = cli("train", wide, "--out", tmp_path / "model", *settings, status=2, preexec_fn=capped).stderr
    assert "mfsae needs at least" in said and "may have 3.0 GB" in said and ".hidden" in said
    assert not (tmp_path / "model").exists()


def test_too_little_room_to_start_is_named(cli, wide, tmp_path):
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (1_500_000_000,) * 2)
    said = cli("train", wide, "--out", tmp_path / "model", status=2, preexec_fn=cap).stderr
    assert "Out of memory" in said and "1.5 GB" in said and "Traceback" not in said


def test_an_allocation_that_fails_all_the_same_is_named():
    import torch

    from ratecast.errors import InputError
    from ratecast.training.memory import naming_shortage

    with pytest.raises(InputError, match="Training needs more than"), naming_shortage(torch.device("cpu")):
        torch.empty(1 << 50)
    with pytest.raises(RuntimeError, match="negative"), naming_shortage(torch.device("cpu")):
        torch.empty(-1)
