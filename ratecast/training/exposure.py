"""Fit exposure: a ridge regression of who met what on itself, as EASE is, in the pattern's strongest directions."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ratecast.config.recommend import Ranking
from ratecast.models import noise
from ratecast.models.exposure import Exposure
from ratecast.models.rows import sides, squared_norms
from ratecast.parallel.group import Group
from ratecast.training.share import Share

ROUNDS = 6  # of subspace iteration
USER_DAMPING, ITEM_DAMPING = 0.25, 0.5  # a user's and an item's cells shrink by their counts to these powers
RIDGE, NOISE_RANK = 2.0, 64  # the ridge is this multiple of the eigenvalue of this rank, which is mostly noise
RANKS_PER_SIGNAL = 12  # in a small table, noise begins earlier
POPULARITY = 0.03  # of an item's share of all users, added to everyone's exposure to it
BOOST, RARE = 0.15, 0.003  # few directions understate rarer items, down to this share of the best-seller's count


def fit_exposure(share: Share, training: np.ndarray, ranking: Ranking) -> Exposure:
    """From the ratings that the mask selects, and the pairs seen without one. Every worker must call it."""
    group, shape = share.group, (len(share.keys.user), len(share.keys.item))
    by_user, by_item = sides(*_met(share, training), shape, ranking.width, group)
    user_counts, item_counts = by_user.counts[:, 0], by_item.counts[:, 0]
    user_scale = (user_counts[:, None] + 1) ** -USER_DAMPING
    item_scale = (item_counts[:, None] / item_counts[item_counts > 0].mean() + 1) ** -ITEM_DAMPING
    users = int(group.total(int(user_counts.count_nonzero())))
    rank = min(users, int(item_counts.count_nonzero()))

    keys = noise.keys_of(share.keys.item, share.seed, group.device)
    grown = noise.normal(keys, min(ranking.width, rank), np.random.default_rng(share.seed))
    axes = torch.empty_like(grown)  # of a large catalogue, fresh memory costs as much as the products do
    for _ in range(ROUNDS):
        torch.mm(grown, _whitening(grown.T @ grown, group), out=axes)
        of_users = by_user.sums(None, torch.mul(axes, item_scale, out=grown)).mul_(user_scale**2)
        del grown
        grown = by_item.sums(None, of_users).mul_(item_scale)
    del of_users
    # Nyström's approximation of the items' Gram matrix is `root @ root.T`, and needs no further pass.
    root = torch.mm(grown, _whitening(axes.T @ grown, group), out=axes)
    values, turn = (
        group.follow_(part.flip(-1).float().contiguous()) for part in torch.linalg.eigh((root.T @ root).double())
    )
    values.clamp_(min=0)
    ridge = RIDGE * values[min(NOISE_RANK - 1, rank // RANKS_PER_SIGNAL, len(values) - 1)] + 1e-3 * values[0]
    # The last column is left at zero: it becomes the items' popularity, against a 1 for each user.
    scaled = pad((turn / (values + ridge).sqrt())[:, : ranking.width - 1], (0, 1))
    del grown
    vectors = root @ scaled
    unexplained = 1 - squared_norms(vectors)  # dividing by it takes an item out of its own regression
    gain = (item_counts[:, None] / item_counts.max() + RARE) ** -BOOST / (item_scale * unexplained)
    of_users = by_user.sums(None, vectors.mul_(item_scale))
    of_users[:, -1] = 1
    vectors.mul_(gain / item_scale)[:, -1] = item_counts * (POPULARITY / users)
    arrays = of_users, vectors, (item_scale / gain)[:, 0], item_counts.long()
    return Exposure(*(array.cpu().numpy() for array in arrays))


def _met(share: Share, training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Users and items, sorted by user."""
    own = share.ratings if training.all() else share.ratings.where(training)
    seen_user, seen_item = share.seen
    if not len(seen_user):
        return own.user, own.item
    at = np.searchsorted(own.user, seen_user)
    return np.insert(own.user, at, seen_user), np.insert(own.item, at, seen_item)


def _whitening(gram: Tensor, group: Group) -> Tensor:
    """The map that makes a Gram matrix the identity, but for directions that are only rounding."""
    values, turn = torch.linalg.eigh(gram.double())
    return group.follow_(
        (turn * (values + 1e-6 * values[-1]).clamp(min=1e-7 * values[-1]).rsqrt()).float().contiguous()
    )
