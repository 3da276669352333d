"""Trials, without an engine."""

import math

import numpy as np
import pyarrow as pa
import pytest
import torch

import ratecast
from ratecast.config import Model, load_config
from ratecast.dataset.folder import Dataset
from ratecast.parallel.group import Group
from ratecast.search.runner import RUNGS, Runner
from ratecast.search.table import Trial
from ratecast.storage.location import Location
from ratecast.training.fit import Fit
from tests.tables import planted

SMALL = {"name": "mfsae", "hidden": 8, "epochs": 9}


def runner_for(dataset):
    return Runner(Dataset.open(Location.of(dataset)).generation, load_config({"training.validation": 0.1}), Group())


def run(runner, seconds=math.inf, **settings):
    runner.begin(Model(**SMALL | settings), seconds)
    reached = []
    while not reached or reached[-1].status is None:
        reached.append(runner.advance(RUNGS[len(reached)]))
    return reached


def test_a_trial_scores_as_training_does_whatever_ran_before(dataset, tmp_path):
    runner = runner_for(dataset)
    run(runner, hidden=4)
    history = ratecast.train(dataset, tmp_path, refit=False, set={"model": SMALL, "training.validation": 0.1}).history
    expected = [(epochs, history[epochs - 1]["validation_rmse"]) for epochs in (1, 3, 9)]
    assert [(reached.epochs, reached.rmse) for reached in run(runner)] == expected


def test_a_ranking_goal_leaves_training_alone_and_more_of_it_is_better(dataset):
    config = load_config({"training.validation": 0.1, "tune.goal": "ndcg"})
    runner = Runner(Dataset.open(Location.of(dataset)).generation, config, Group())
    ndcg, rmse = -(reached := run(runner)[-1]).loss, reached.rmse
    assert 0.02 < ndcg < 1 and rmse == run(runner_for(dataset))[-1].rmse
    better, worse = (Trial(1, "", {}, status="complete", rungs=[-score]) for score in (ndcg, ndcg / 2))
    assert better.standing < worse.standing and better.score == ndcg


def test_a_ranking_goal_judges_the_lists_that_the_config_would_recommend(dataset):
    def loss(rank_by):
        config = load_config({"training.validation": 0.1, "tune.goal": "ndcg", "recommend.rank_by": rank_by})
        return run(Runner(Dataset.open(Location.of(dataset)).generation, config, Group()))[-1].loss

    assert loss("blend") < loss("rating")


def test_no_trial_sees_the_test_ratings(tmp_path):
    training, test = planted()[:-400], planted()[-400:]
    for folder, held in [("a", test), ("b", test.set_column(2, "rating", pa.array(np.full(400, 9.0))))]:
        ratecast.prepare(training, tmp_path / folder, test=held)
    assert run(runner_for(tmp_path / "a"))[-1].rmse == run(runner_for(tmp_path / "b"))[-1].rmse


def test_a_trial_that_cannot_end_says_why_and_the_next_runs(dataset, monkeypatch):
    runner = runner_for(dataset)
    assert run(runner, rate=1e6)[-1].failure.startswith("Training diverged")
    assert run(runner, seconds=-1)[-1].status == "out of time"
    with monkeypatch.context() as patch:
        patch.setattr(Fit, "epoch", lambda *_: torch.empty(1 << 50))
        assert run(runner)[-1].failure == "Out of memory"
    assert run(runner)[-1].status == "complete"


@pytest.mark.parametrize("change, is_same", [(lambda table: table[::-1], True), (lambda table: table[1:], False)])
def test_a_datasets_fingerprint_follows_its_content(tmp_path, change, is_same):
    prints = set()
    for name, table in [("a", planted()), ("b", change(planted()))]:
        ratecast.prepare(table, tmp_path / name)
        prints.add(Dataset.open(Location.of(tmp_path / name)).fingerprint())
    assert (len(prints) == 1) == is_same
