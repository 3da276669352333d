from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist

from ratecast.models import sparse
from ratecast.models.prkg import fit_encoder
from ratecast.parallel.group import Group
from tests.models.quick import DEVICES, problem_of, trainer_of


def trainer_for(dataset, device="cpu", **settings):
    problem = problem_of(dataset, Group(device))
    return trainer_of(problem, name="mfsae", hidden=12, precision="float32", **settings), problem


def dense_ratings(problem):
    matrix = torch.zeros(len(problem.item_keys), len(problem.user_keys), dtype=torch.float64)
    matrix[problem.item, problem.user] = torch.as_tensor(problem.rating).double()
    return matrix


def copies(trainer):
    return {name: own.value.detach().cpu().double().requires_grad_() for name, own in trainer.parameters.items()}


def whole(parts):
    return torch.cat([torch.zeros(0), *(gradient.cpu() for _, gradient in parts)])


def paper_loss(weights, ratings, side):
    """The paper's network, as it is written."""
    first_layer = torch.cat([weights["encoder"], weights["side_encoder"]])
    hidden = torch.sigmoid(torch.cat([ratings, side], 1) @ first_layer + weights["hidden_bias"])
    output = hidden @ weights["decoder"].T + weights["user_bias"]
    return ((output - ratings) * (ratings != 0)).square().sum()


@pytest.mark.parametrize("device", DEVICES)
def test_loss_and_gradients_equal_the_dense_reference(dataset, device):
    trainer, problem = trainer_for(dataset, device, preset="paper", batch=100)
    trainer.epoch(0)  # away from the symmetric start
    weights, batch = copies(trainer), trainer.prepared[1]
    items = batch.items.cpu()
    expected = paper_loss(weights, dense_ratings(problem)[items], trainer.side.cpu().double()[items])
    expected.backward()

    loss = trainer.loss(batch, 0).objective
    loss.backward()

    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    for name in ("encoder", "side_encoder", "hidden_bias", "decoder", "user_bias"):
        own = trainer.parameters[name]
        gradient = (whole(own.gradient) if name in ("encoder", "decoder") else own.value.grad).cpu().double()
        torch.testing.assert_close(gradient, weights[name].grad, rtol=1e-4, atol=1e-5 * gradient.abs().max().item())


def test_paper_preset_takes_the_steps_of_adam_on_the_papers_objective(dataset, monkeypatch):
    monkeypatch.setattr(sparse, "PART_FLOATS", 12 * 37)  # several parts, the last one short
    trainer, problem = trainer_for(dataset, preset="paper", batch=50, decay=0.6)
    weights, ratings = copies(trainer), dense_ratings(problem)
    optimizer = torch.optim.Adam(weights.values(), 0.001)
    alpha = 0.6 / 2 * 50 / 300
    for epoch in range(3):
        for batch in trainer.batches(epoch):
            optimizer.zero_grad()
            penalty = alpha * (weights["encoder"].square().sum() + weights["decoder"].square().sum())
            (paper_loss(weights, ratings[batch.items], trainer.side.double()[batch.items]) + penalty).backward()
            optimizer.step()
        trainer.epoch(epoch)
    for name, found in copies(trainer).items():
        torch.testing.assert_close(found, weights[name], rtol=0, atol=2e-5)


def test_the_exported_model_has_the_error_that_training_minimised(dataset):
    trainer, problem = trainer_for(dataset, dropout=0)
    trainer.epoch(0)
    squared = sum(trainer.loss(batch, 0).objective.item() for batch in trainer.prepared)
    errors = trainer.export().predict(problem.user, problem.item) - problem.rating
    assert np.square(errors, dtype=float).sum() == pytest.approx(squared, rel=1e-5)


def test_dropout_drops_its_share_anew_each_epoch(dataset):
    trainer, _ = trainer_for(dataset, dropout=0.3, steps=1)
    first, second = (trainer.dropped_out(trainer.prepared[0], epoch).inputs == 0 for epoch in (0, 1))
    assert first.float().mean() == pytest.approx(0.3, abs=0.02)
    assert (first & second).float().mean() == pytest.approx(0.09, abs=0.02)


def test_dropped_cells_change_no_sum_by_fetching_another_row(dataset):
    trainer, _ = trainer_for(dataset, steps=1)
    batch, weights = trainer.prepared[0], trainer.encoder.value
    dropped, codes = trainer.dropped_out(batch, 0), torch.randn(len(batch.items), 12)
    found, expected = (
        (sparse.Encode.apply(cells, dropped.inputs, weights, None), cells.sum_per_user(dropped.inputs, codes))
        for cells in (dropped.cells, batch.cells)
    )
    torch.testing.assert_close(found, expected)


@given(st.integers(1, 6), st.integers(0, 150), st.floats(0, 1), st.sampled_from([4, 1 << 15]), st.integers(0, 99))
def test_sparse_products_equal_dense_ones(items, users, density, width_for_blocks, seed):
    user, item = np.nonzero(np.random.default_rng(seed).random((users, items)) < density)
    cells = sparse.Cells.of(item, user, (items, users), width_for_blocks, torch.device("cpu"))
    torch.manual_seed(seed)
    values, weights = torch.randn(len(user)), torch.randn(len(user))
    inputs = [torch.randn(shape, requires_grad=True) for shape in [(users, 4), (items,), (users, 4), (users,)]]
    encoder, item_bias, decoder, user_bias = inputs
    matrix = torch.zeros(items, users)
    matrix[item, user] = values

    expected = ((matrix @ encoder) @ decoder.T + item_bias[:, None] + user_bias)[item, user]
    parts, streams = {}, seed % 2
    hidden = sparse.Encode.apply(cells, values, encoder, partial(parts.__setitem__, 0))
    found = sparse.Decode.apply(
        cells, hidden, item_bias, decoder, user_bias, partial(parts.__setitem__, 2) if streams else None
    )

    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-3)
    ours, theirs = (list(torch.autograd.grad(own @ weights, inputs, allow_unused=True)) for own in (found, expected))
    for at, own in parts.items():
        ours[at] = whole(own).view(users, 4)
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=2e-3)


def test_prkgs_code_tells_the_facts_apart_and_is_zero_without_any():
    language = np.arange(300) % 6
    facts = csr_array(np.eye(6, dtype=np.float32)[language, :5])
    codes = np.tanh(facts @ fit_encoder(facts, 4, np.random.default_rng(0), torch.device("cpu")))
    assert not codes[language == 5].any()
    assert pdist(codes[:6]).min() > 1
