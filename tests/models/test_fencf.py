from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ratecast
from benchmarks.fencf_reference import ACTIVATIONS, LOSSES, Reference
from ratecast.config.space import Choice
from ratecast.models import convolution
from ratecast.models.fencf import Fencf
from ratecast.models.gradient import Table
from ratecast.models.network import Network
from ratecast.parallel.group import Group
from tests.models.quick import DEVICES, bytes_per_step, first_gradients, problem_of, trainer_of
from tests.tables import planted

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")

WHOLE_NUMBERS = ("embedding", "filters", "kernel", "squeeze", "layer1", "layer2", "layer3", "layer4")
POINTS = st.fixed_dictionaries(
    {
        name: st.sampled_from(values.choices)
        if isinstance(values, Choice)
        else st.integers(int(values.low), int(values.high))
        if name in WHOLE_NUMBERS
        else st.floats(values.low, values.high)
        for name, values in Fencf.space.items()
    }
)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    ratecast.prepare(planted(30, 20), folder)
    return folder


@pytest.fixture(scope="module")
def problem(small):
    return problem_of(small)


def as_in_torch(name, tensor):
    """A trainer's weights are inputs x outputs."""
    return tensor.T[:, None] if name == "convolution.weight" else tensor.T if tensor.ndim == 2 else tensor


def reference_of(trainer):
    reference = Reference(trainer.settings, len(trainer.users.value), len(trainer.items.value)).double()
    values = {name: as_in_torch(name, tensor) for name, tensor in trainer.weights(trainer.network.detach()).items()}
    values |= {"users.weight": trainer.users.value, "items.weight": trainer.items.value}
    values |= {"norm.running_mean": trainer.moments[0], "norm.running_var": trainer.moments[1]}
    reference.load_state_dict({"convolution.bias": torch.zeros(trainer.settings.filters)} | values)
    return reference


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["linear", "relu"])
@pytest.mark.parametrize(
    ("activation", "loss", "kernel", "preset"),
    list(zip(ACTIVATIONS, [*LOSSES] * 2, [1, 4, 7, 24, 25, 258], ["paper", "default"] * 3, strict=True)),
)
def test_the_fast_paths_equal_the_layer_by_layer_network(
    small, device, kind, activation, loss, kernel, preset, monkeypatch
):
    monkeypatch.setitem(convolution.BLOCK_FLOATS, device, 50_000)
    point = {"activation": activation, "loss": loss, "kernel": kernel, "convolution": kind, "embedding": 6}
    problem = problem_of(small, Group(device))
    trainer = trainer_of(problem, name="fencf", preset=preset, batch=90, dropout=0, precision="float32", **point)
    trainer.epoch(0)
    torch.manual_seed(0)
    for values, spread in [(trainer.users.value, 0.4), (trainer.items.value, 0.4), (trainer.network.detach(), 0.03)]:
        values += spread * torch.randn_like(values)  # so that every layer matters
    reference, batch = reference_of(trainer), trainer.prepared[1]

    pairs = problem.user, problem.item, problem.baseline.predict(problem.user, problem.item)
    stored = Network.of(trainer.export().arrays())
    expected = reference.eval()(*map(torch.as_tensor, pairs)).detach()
    np.testing.assert_allclose(stored.predict(problem.user, problem.item), expected, atol=2e-5)

    user, item, ratings = batch.users[batch.user_at].cpu(), batch.items[batch.item_at].cpu(), batch.ratings.cpu()
    output = reference.train()(user, item, batch.offsets.cpu())
    expected = LOSSES[loss](reduction="sum")(output, ratings.double())
    expected.backward()
    found = trainer.loss(batch, 0)
    found.objective.backward()

    assert found.objective.item() == pytest.approx(expected.item(), rel=1e-5)
    assert found.squared_error.item() == pytest.approx((output - ratings).square().sum().item(), rel=1e-5)
    np.testing.assert_allclose(trainer.moments[0].cpu(), reference.norm.running_mean, atol=1e-5)
    np.testing.assert_allclose(trainer.moments[1].cpu(), reference.norm.running_var, rtol=0.02, atol=1e-6)
    gradients = {name: as_in_torch(name, own) for name, own in trainer.weights(trainer.network.grad).items()}
    for name, table in [("users.weight", trainer.users), ("items.weight", trainer.items)]:
        gradients[name] = torch.zeros_like(table.value).index_copy(0, table.rows, table.taken.grad)
    for name, gradient in gradients.items():
        wanted = reference.get_parameter(name).grad
        np.testing.assert_allclose(gradient.cpu(), wanted, atol=1e-3 * wanted.abs().max() + 1e-5, err_msg=name)


def test_embeddings_take_the_steps_of_sparse_adam_on_their_penalised_loss():
    torch.manual_seed(0)
    reference, times = torch.nn.Embedding(9, 4, sparse=True), torch.rand(9)
    table = Table(reference.weight.detach().clone(), True, times, l1=0.2, l2=0.3, boost=5)
    optimizer = torch.optim.SparseAdam(reference.parameters(), 0.05)
    for _ in range(12):
        rows, targets = torch.randperm(9)[:3], torch.randn(3, 4)
        (table.take(rows) - targets).square().sum().backward()
        table.step(0.01)
        optimizer.zero_grad()
        taken = reference(rows)
        ((taken - targets).square() + times[rows, None] * (0.2 * taken.abs() + 0.3 * taken.square())).sum().backward()
        optimizer.step()
    torch.testing.assert_close(table.value, reference.weight.detach())


@settings(max_examples=20)
@given(POINTS, st.sampled_from(["paper", "default"]), st.integers(0, 99))
@example(dict.fromkeys(WHOLE_NUMBERS, 4) | {"embedding": 10, "activation": "sigmoid", "kernel": 258}, "paper", 0)
@example(dict.fromkeys(WHOLE_NUMBERS, 258) | {"embedding": 100, "activation": "softmax", "rate": 1e-3}, "paper", 0)
def test_every_point_of_the_papers_space_trains(problem, point, preset, seed):
    problem = replace(problem, seed=seed)
    trainer = trainer_of(problem, name="fencf", preset=preset, batch=120, epochs=3, **point)
    trainer.loss(trainer.prepared[0], 0).objective.backward()
    assert all(own.any() for name, own in trainer.weights(trainer.network.grad).items() if "weight" in name)
    errors = [trainer.epoch(epoch).item() for epoch in range(3)]
    predicted = trainer.export().predict(problem.user, problem.item)
    assert np.isfinite(errors).all()
    assert predicted.min() > 0 and predicted.std() > 0  # the last ReLU is alive
    assert np.mean((predicted - problem.rating) ** 2) < 1.2 * problem.rating.var()


@given(st.integers(1, 400))
@settings(max_examples=15)
def test_batches_hold_each_rating_once(problem, size):
    batches = trainer_of(problem, name="fencf", batch=size).prepared
    cells = [torch.stack([own.users[own.user_at], own.items[own.item_at], own.ratings], 1) for own in batches]
    assert [len(own) for own in cells] == [own.size for own in batches]
    assert max(map(len, cells)) <= size
    assert sorted(torch.cat(cells).tolist()) == np.stack([problem.user, problem.item, problem.rating], 1).tolist()


def test_a_batch_of_one_row_trains(problem):
    trainer = trainer_of(problem, name="fencf", preset="paper", batch=1)
    trainer.prepared = trainer.prepared[:5]
    assert trainer.epoch(0).isfinite()
    assert np.isfinite(trainer.export().predict(problem.user, problem.item)).all()


@pytest.mark.parametrize("kind", ["linear", "relu"])
def test_three_workers_find_the_gradients_of_one(small, workers, kind):
    gradients = partial(first_gradients, small, {"name": "fencf", "convolution": kind})
    (network, items, users), parts = gradients(Group()), workers(3).run(gradients)
    for own in parts:
        np.testing.assert_allclose(own[0], network, rtol=1e-3, atol=1e-5)
        np.testing.assert_allclose(own[1], items, rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(np.concatenate([own[2] for own in parts]), users, rtol=1e-3, atol=1e-6)


def test_a_steps_work_and_traffic_do_not_grow_with_the_users_and_items(workers, tmp_path):
    model, allocated, traffic = {"name": "fencf", "batch": 500}, [], []
    for count in (1000, 20_000):
        ids, folder = np.arange(count), tmp_path / str(count)
        ratecast.prepare({"user": ids, "item": ids, "rating": ids % 5}, folder, set={"data.shards": 4})
        trainer = trainer_of(problem_of(folder), **model)
        trainer.prepared = trainer.prepared[:1]
        with torch.profiler.profile(profile_memory=True, record_shapes=True) as profile:
            trainer.epoch(0)
        allocated.append(sum(max(event.self_cpu_memory_usage, 0) for event in profile.events()))
        on_tables = {event.name for event in profile.events() if [count, 32] in event.input_shapes}
        assert {"aten::index_select", "aten::index_copy_"} <= on_tables
        assert not on_tables & {"aten::add_", "aten::mul_", "aten::zero_", "aten::fill_", "aten::copy_"}
        traffic.append(workers(2).run(partial(bytes_per_step, folder, model))[0])
    assert allocated[1] == allocated[0] > 0
    assert traffic[1] == traffic[0] > 0


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_large_catalogue_is_shortlisted_and_little_is_lost(preset, tmp_path, monkeypatch):
    ratecast.sample(tmp_path, ratings=40_000, users=300, items=3000)
    narrow = {"model.epochs": 4, "model.batch": 500, "model.layer2": 32, "model.layer3": 32, "model.layer4": 32}
    ratecast.train(tmp_path / "ratings.csv", tmp_path / "model", model="fencf", preset=preset, holdout=0, set=narrow)
    model = ratecast.load(tmp_path / "model")
    users, scored, outputs = model.user_ids[:60].to_pylist(), [], Network._outputs

    def counting(self, user, *rest, **options):
        scored.append(len(user))
        return outputs(self, user, *rest, **options)

    monkeypatch.setattr(Network, "_outputs", counting)
    found = ratecast.recommend(model, users, rank_by="rating").to_pandas()
    assert sum(scored) < 0.45 * len(users) * len(model.candidates)
    best = ratecast.recommend(model, users, top=3000, rank_by="rating").to_pandas().query("rank <= 10")
    shared = found.merge(best, on=["user", "item"])
    assert len(found) == len(best) == 600
    assert best["score"].mean() - found["score"].mean() < 0.01  # not the same items: rarely rated ones all but tie
    np.testing.assert_allclose(shared["score_x"], shared["score_y"], atol=1e-5)


def test_a_collapsed_network_is_not_saved(dataset, tmp_path):
    with pytest.raises(ratecast.InputError, match="diverged"):
        ratecast.train(
            dataset, tmp_path / "model", model="fencf", preset="paper", set={"model.rate": 0.5, "model.epochs": 3}
        )
    assert not (tmp_path / "model").exists()
