"""`bayes` against known posteriors and a short exact sampler, and on the shapes and features that it promises."""

import numpy as np
import pytest
import torch
from scipy.stats import wishart

import ratecast
from ratecast.models import noise
from ratecast.models.gibbs import Side
from ratecast.models.prior import Prior
from ratecast.models.rows import sides
from ratecast.parallel.group import Group
from tests.models.quick import fit, problem_of, trainer_of


def generated(users, items, share, spread=0.4):
    """Ratings from two factors and noise of the given spread, and the factors."""
    random = np.random.default_rng(0)
    of_users, of_items = (random.normal(0, 0.7, (count, 2)) for count in (users, items))
    user, item = np.nonzero(random.random((users, items)) < share)
    rating = 3 + np.vecdot(of_users[user], of_items[item]) + random.normal(0, spread, len(user))
    return {"user": user, "item": item, "rating": rating}, of_users, of_items


def rows_of(table, kept):
    return {name: column[kept] for name, column in table.items()}


def finished(problem, **settings):
    trainer, epoch = trainer_of(problem, name="bayes", **settings), 0
    while epoch < trainer.epochs:
        trainer.epoch(epoch)
        epoch += 1
    return trainer


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


@pytest.mark.parametrize(("steps", "rounding"), [(4, 0.06), (2, 0.2)], ids=["exact", "as shipped"])
def test_users_with_the_same_ratings_are_draws_from_their_gaussian_posterior(steps, rounding):
    users, items, width, alpha, random = 10_000, 6, 4, 1.5, np.random.default_rng(0)
    design, trust, ratings = (
        random.normal(0, 0.6, (items, width)),
        random.uniform(0.5, 2, (items, 1)),
        random.normal(size=items),
    )
    root, mean = np.eye(width) + np.tril(random.normal(0, 0.3, (width, width))), random.normal(size=width)
    precision = root @ root.T + alpha * design.T @ (design * trust)
    expected = np.linalg.solve(precision, root @ root.T @ mean + alpha * (design * trust).T @ ratings)

    user, item = np.indices((users, items), np.int32).reshape(2, -1)
    cells = ratings[item].astype(np.float32), random.integers(1 << 32, size=len(user)).astype(np.int32)
    rows, _ = sides(user, item, (users, items), width, Group(), *cells)
    prior = Prior(torch.ones(users, 1), rows.counts > 0, width, Group())
    side = Side(rows, noise.keys_of(np.arange(users), 0, "cpu"), torch.zeros(users, width), prior)
    design, trust, prior.root, mean, alpha = (torch.tensor(part).float() for part in (design, trust, root, mean, alpha))
    for _ in range(15):
        errors, gap = rows.values[0] - rows.dots(side.vectors, design), (mean - side.vectors) @ prior.root
        side.draw_vectors(design, trust, errors, gap, alpha, steps, random)

    standard = (side.vectors.numpy() - expected) @ np.linalg.cholesky(precision)
    np.testing.assert_allclose(standard.mean(0), 0, atol=0.05)
    np.testing.assert_allclose(np.cov(standard.T), np.eye(width), atol=rounding)


def test_the_prior_draws_a_regressions_posterior():
    random, rows = np.random.default_rng(0), 2000
    features = np.hstack([np.ones((rows, 1)), random.normal(size=(rows, 2))])
    vectors = features @ random.normal(size=(3, 2)) + random.normal(size=(rows, 2)) @ [[1, 0.5], [0, 2]]
    fitted = np.linalg.lstsq(features, vectors)[0]
    covariance = np.cov((vectors - features @ fitted).T)
    prior, ones = Prior(torch.tensor(features).float(), torch.ones(rows, 1) > 0, 2, Group()), torch.ones(rows, 1)
    prior.weigh(ones)
    weights, precisions = [], []
    for draw in range(400):
        prior.draw(torch.tensor(vectors).float(), ones, random, 1.5 if draw > 2 else 1)
        weights.append(prior.weights.numpy().copy())
        precisions.append((prior.root @ prior.root.T).numpy())
    np.testing.assert_allclose(np.mean(weights[5:], 0), fitted, atol=0.01)
    np.testing.assert_allclose(np.std(weights[5:], 0), np.sqrt([covariance.diagonal() / rows] * 3), rtol=0.15)
    np.testing.assert_allclose(np.linalg.inv(np.mean(precisions[5:], 0)), covariance, atol=0.03)


def exact_sampler(problem, rank, sweeps):
    """Textbook Bayesian matrix factorisation, dense and by Cholesky: every pair's posterior mean and variance."""
    random, shape = np.random.default_rng(0), (len(problem.user_keys), len(problem.item_keys))
    rated, ratings = np.zeros(shape), np.zeros(shape)
    rated[problem.user, problem.item], ratings[problem.user, problem.item] = 1, problem.rating - problem.baseline.mean
    users, items = (random.normal(0, 0.3, (count, rank + 1)) for count in shape)
    alpha, draws = 1.0, []
    for _ in range(sweeps):
        for own, other, mask, values in (users, items, rated, ratings), (items, users, rated.T, ratings.T):
            prior = wishart.rvs(len(own) + rank + 1, np.linalg.inv(np.eye(rank + 1) + own.T @ own), random_state=random)
            design = np.hstack([other[:, :-1], np.ones((len(other), 1))])
            covariance = np.linalg.inv(prior + alpha * (design.T * mask[:, None]) @ design)
            pull = alpha * (mask * (values - other[:, -1])) @ design
            own[:] = np.matvec(covariance, pull) + np.matvec(
                np.linalg.cholesky(covariance), random.normal(size=own.shape)
            )
        draws.append(users[:, :-1] @ items[:, :-1].T + users[:, -1:] + items[:, -1])
        alpha = random.gamma(rated.sum() / 2) / (np.sum(rated * (ratings - draws[-1]) ** 2) / 2)
    return problem.baseline.mean + np.mean(draws[30:], 0), np.var(draws[30:], 0) + 1 / alpha


def test_it_agrees_with_an_exact_sampler(prepared):
    problem = problem_of(prepared(generated(150, 100, 0.25)[0]))
    mean, variance = (part.ravel() for part in exact_sampler(problem, 3, 200))
    found = finished(problem, rank=3, pattern=0, tolerance=0).export()
    pairs = np.indices((150, 100)).reshape(2, -1)
    assert rms(found.predict(*pairs) - mean) < 0.08 * mean.std()
    assert found.variance(*pairs).mean() == pytest.approx(variance.mean(), rel=0.1)


def test_the_stored_mean_is_the_mean_of_the_draws_in_a_fixed_space(camps):
    trainer, draws = trainer_of(problem_of(camps), name="bayes", rank=3, epochs=45, tolerance=0), []
    users, items, sizes = trainer.chain.users, trainer.chain.items, set()
    for epoch in range(45):
        trainer.epoch(epoch)
        draws.append((users.vectors @ items.design().T + items.vectors[:, -1]).numpy().ravel() + trainer.mean)
        sizes.add(sum(tensor.nbytes for part in vars(trainer.state()).values() for tensor in part.values()))
    kept = draws[trainer.burn_in :]
    found = trainer.export().predict(*np.indices((120, 60)).reshape(2, -1))
    assert rms(found - np.mean(kept, 0)) < 0.15 * rms(np.std(kept, 0))
    assert len(sizes) == 1


def test_it_stops_once_converged_also_on_two_workers_and_after_a_restart(camps, workers):
    settings = {"model.epochs": 200, "model.tolerance": 0.01}
    whole = fit("bayes", camps, settings)
    assert 20 < whole.record.epochs_done < 60
    assert fit("bayes", camps, settings, workers(2)).record.epochs_done == whole.record.epochs_done

    done = finished(problem_of(camps), rank=3, epochs=200, tolerance=0.01)
    fresh = trainer_of(problem_of(camps), name="bayes", rank=3, epochs=200, tolerance=0.01)
    for name, tensor in fresh.state().shared.items():
        tensor.copy_(done.state().shared[name])
    assert fresh.epochs == done.epochs < 200


def test_variance_follows_each_users_noise_and_grows_where_less_is_known(prepared):
    table, _, _ = generated(100, 200, 0.5, spread=0.2)
    table["rating"] += (table["user"] == 0) * np.random.default_rng(1).normal(0, 0.6, len(table["user"]))
    kept = (table["user"] != 1) | (table["item"] < 4)
    problem = problem_of(prepared(rows_of(table, kept)))
    found = finished(problem, rank=3, epochs=30).export()
    noisy, sparse = found.user_noise.argmax(), problem.user_counts.argmin()
    variance = found.variance(np.arange(100), np.zeros(100, int))
    assert variance[noisy] > 3 * np.median(variance)
    assert 2 * np.median(variance) < variance[sparse] < found.variance(np.array([-1]), np.array([0]))[0]


@pytest.mark.parametrize("through", ["items", "facts"])
def test_an_item_with_features_and_no_ratings_beats_the_baseline(through, tmp_path):
    table, _, of_items = generated(150, 100, 0.3)
    kinds = np.where(of_items > 0, ["loud", "long"], ["soft", "short"])
    features = {
        "items": {"item": range(100), "sound": kinds[:, 0], "length": kinds[:, 1]},
        "facts": {"item": np.arange(100).repeat(2), "property": ["sound", "length"] * 100, "value": kinds.ravel()},
    }
    given = {"items": {"item": range(100)}} | {through: features[through]}
    is_new = table["item"] % 5 == 0
    found = ratecast.train(
        rows_of(table, ~is_new), tmp_path, test=rows_of(table, is_new), refit=False, set={"model.epochs": 20}, **given
    )
    assert list(found.by_basis) == ["new_item"]
    assert found.rmse < 0.85 * found.baseline_rmse


def test_attributes_help_users_with_few_ratings(prepared):
    table, of_users, _ = generated(1500, 30, 0.12)
    people = {"user": range(1500), "age": of_users[:, 0], "height": of_users[:, 1]}
    plain, helped = (fit("bayes", prepared(table, **given)).rmse for given in ({}, {"user_attributes": people}))
    assert helped < 0.85 * plain


@pytest.mark.parametrize("shape", ["one rating each", "one item rated by all", "one user rates all"])
def test_degenerate_shapes_cost_no_more_than_their_ratings(shape, prepared):
    count, random = 4000, np.random.default_rng(0)
    each, few = np.arange(count), random.integers(1, 40, count)
    user, item = {
        "one rating each": (each, few),
        "one item rated by all": (each // 2, few * (each % 2)),
        "one user rates all": (few * (each % 2), each // 2),
    }[shape]
    rating = 3 + np.sin(few * (each % 2)) + random.normal(0, 0.5, count)
    dataset = prepared({"user": user, "item": item, "rating": rating})
    scores = fit("bayes", dataset, {"model.rank": None, "model.pattern": None, "model.epochs": 30}).record.scores
    assert scores["rmse"] < 1.02 * scores["baseline_rmse"]
    state = trainer_of(problem_of(dataset), name="bayes").state()
    assert sum(tensor.nbytes for part in vars(state).values() for tensor in part.values()) < 200 * count


def test_users_of_one_rating_do_not_inflate_the_precision(tmp_path):
    table = generated(400, 200, 0.3)[0]
    plays = np.random.default_rng(1).geometric(0.3, len(table["user"]))
    trained = ratecast.train(table | {"rating": np.where(table["user"] % 10 < 7, 1, plays)}, tmp_path, refit=False)
    assert trained.rmse < 1.03 * trained.baseline_rmse  # there is nothing more to learn; unchecked, it is 1.08
