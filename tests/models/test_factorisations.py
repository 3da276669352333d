"""`svd`, `svdpp`, `dotbias` and `graphrec` against their definitions, written the slow way."""

import numpy as np
import pytest
import torch

from ratecast.models.gradient import on_host, scheduled
from ratecast.parallel.group import Group
from tests.models.quick import DEVICES, fit, problem_of, trainer_of

NAMES = ["svd", "svdpp", "dotbias", "graphrec"]


@pytest.fixture(scope="module")
def problem(camps):
    return problem_of(camps)


def after(trainer):
    for epoch in range(trainer.epochs):
        trainer.epoch(epoch)
    return trainer.export()


@pytest.mark.parametrize("name", ["svd", "svdpp"])
def test_large_steps_follow_descent_one_rating_at_a_time(name, problem):
    """Koren's updates. `svd` is the case without second vectors."""
    trainer = trainer_of(problem, name=name, preset="paper", factors=4, epochs=4, rate=0.007, steps=16)
    p, user_bias, q, item_bias = map(on_host, trainer.tables)
    y = on_host(trainer.implicit) if name == "svdpp" else None
    rated = np.split(problem.item, np.cumsum(problem.user_counts))
    start, random = trainer.export().predict(problem.user, problem.item), np.random.default_rng(0)

    def vector(u):
        return p[u] + (0 if y is None else y[rated[u]].sum(0) / len(rated[u]) ** 0.5)

    def predict(u, i):
        return problem.baseline.mean + user_bias[u] + item_bias[i] + vector(u) @ q[i]

    for at in np.concatenate([random.permutation(len(problem.user)) for _ in range(4)]):
        u, i = problem.user[at], problem.item[at]
        error, of_user, of_item = problem.rating[at] - predict(u, i), vector(u), q[i].copy()
        for table, row, pull in [(user_bias, u, 1), (item_bias, i, 1), (p, u, of_item), (q, i, of_user)]:
            table[row] += 0.007 * (error * pull - 0.02 * table[row])
        if y is not None:
            y[rated[u]] += 0.007 * (error * of_item / len(rated[u]) ** 0.5 - 0.02 * y[rated[u]])

    expected = np.array(list(map(predict, problem.user, problem.item, strict=True)))
    found = after(trainer).predict(problem.user, problem.item)
    assert np.linalg.norm(found - expected) < 0.2 * np.linalg.norm(expected - start)


def test_descent_is_stable_when_everyone_rates_one_item(prepared):
    users = np.arange(20_000)
    ratings = {
        "user": np.tile(users, 2),
        "item": np.r_[users * 0, users % 50 + 1],
        "rating": np.r_[users * 0 + 5, users % 3 + 1],
    }
    dataset = prepared(ratings)
    for name in ("svd", "svdpp"):
        scorer = after(trainer_of(problem_of(dataset), name=name, preset="paper", factors=2, epochs=3))
        assert scorer.predict(users, users * 0).mean() == pytest.approx(5, abs=0.05)


def test_dotbias_settles_where_adamw_does_at_64_ratings_a_step(dataset):
    problem = problem_of(dataset)
    trainer = trainer_of(problem, name="dotbias", preset="paper", factors=4, epochs=5, rate=0.01)
    tables = p, user_bias, q, item_bias = [table.detach().clone().requires_grad_() for table in trainer.tables]
    user, item, rating = (
        torch.tensor(problem.user).long(),
        torch.tensor(problem.item).long(),
        torch.tensor(problem.rating),
    )

    def predict(u, i):
        return 5.5 * torch.sigmoid((p[u] * q[i]).sum(1) + user_bias[u] + item_bias[i])

    optimiser = torch.optim.AdamW(tables, betas=(0.9, 0.99), weight_decay=0.1)
    for epoch in range(5):
        optimiser.param_groups[0]["lr"] = 0.01 * scheduled("one_cycle", epoch, 5)
        for rows in torch.tensor(np.random.default_rng(epoch).permutation(len(user))).split(64):
            optimiser.zero_grad()
            (predict(user[rows], item[rows]) - rating[rows]).square().mean().backward()
            optimiser.step()
    # Both wander at random about where the decay holds them.
    found, expected = after(trainer).predict(problem.user, problem.item), on_host(predict(user, item))
    assert [found.mean(), found.std()] == pytest.approx([expected.mean(), expected.std()], abs=0.04)
    assert np.corrcoef(found, expected)[0, 1] > 0.9


@pytest.mark.parametrize("device", DEVICES)
def test_graphrecs_loss_and_gradients_equal_the_dense_reference(camps, device):
    problem = problem_of(camps, Group(device))
    trainer = trainer_of(problem, name="graphrec", preset="paper", factors=5, steps=1, precision="float32")
    weights = {name: own.value.detach().cpu().double().requires_grad_() for name, own in trainer.parameters.items()}
    ratings = torch.zeros(120, 60, dtype=torch.float64)
    ratings[problem.user, problem.item] = torch.tensor(problem.rating).double()

    def side(rows, attributes, *layer):
        degree = (rows > 0).sum(1, keepdim=True)
        x = [torch.eye(len(rows)), rows / 5, torch.ones(len(rows), 1), degree / degree.max(), torch.tensor(attributes)]
        output = torch.cat(x, 1) @ torch.cat([weights[name] for name in layer])
        return torch.cat([output.relu(), (-output).relu()], 1)

    users = side(ratings, problem.user_attributes, "user_ids", "rated", "user_weights")[problem.user]
    items = side(ratings.T, problem.attributes, "item_ids", "raters", "item_weights")[problem.item]
    errors = (users * items).sum(1) - torch.tensor(problem.rating)
    expected = (errors.square().sum() + 0.05 * users.square().sum() + 0.02 * items.square().sum()) / 2
    expected.backward()

    loss = trainer.loss(trainer.prepared[0], 0).objective
    loss.backward()

    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for name, own in trainer.parameters.items():
        torch.testing.assert_close(own.value.grad.cpu().double(), weights[name].grad, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_exported_model_has_the_error_that_training_minimised(name, preset, problem):
    trainer = trainer_of(problem, name=name, preset=preset, epochs=2, steps=3)
    errors = after(trainer).predict(problem.user, problem.item) - problem.rating
    squared = sum(trainer.loss(batch, 0).squared_error.item() for batch in trainer.prepared)
    assert np.square(errors, dtype=float).sum() == pytest.approx(squared, rel=1e-5)


@pytest.mark.parametrize("name", [*NAMES, "sar"])
def test_the_paper_presets_are_the_same_on_two_workers(name, camps, workers):
    settings = {"model.preset": "paper"} | ({} if name == "sar" else {"model.epochs": 2, "model.rate": 0.005})
    one, two = (fit(name, camps, settings, on).table for on in (None, workers(2)))
    assert np.ptp(one) > 0.01
    np.testing.assert_allclose(one, two, atol=1e-3)


def test_one_cycle_is_torchs():
    optimiser = torch.optim.SGD([torch.zeros(1)], momentum=0.9)
    schedule, rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1, total_steps=200, pct_start=0.25), []
    for _ in range(200):
        rates += schedule.get_last_lr()
        optimiser.step()
        schedule.step()
    np.testing.assert_allclose([scheduled("one_cycle", epoch, 200) for epoch in range(200)], rates, atol=0.02)
