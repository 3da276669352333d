"""The Gibbs sampler of `bayes`. A sweep draws every user given the items, then every item given the users."""

import numpy as np
import torch
from torch import Tensor

from ratecast.models import noise
from ratecast.models.prior import Prior
from ratecast.models.rows import Rows, squared_norms

TRUST_SHAPE = 10.0  # of the gamma priors, with mean 1, of a row's trust and tightness
TIGHTNESS_SHAPE = 10.0
RELAX = 1.5  # Adler's over-relaxation: a draw lands beyond the mean from the last one, so that their errors cancel
WEIGHTS_RELAX = 1.7
SCALES_EVERY = 4  # sweeps, once the early ones are past: the scales move slowly
EARLY = 3
# Users who give one rating to everything are fitted exactly, which would drive the precision up without end and
# leave everyone else's noise to be fitted too. It is held to this multiple of the inverse mean squared error.
SHARPEST = 2.5


class Side:
    """All own users or all items. A rating's precision is `alpha × the user's trust × the item's`."""

    def __init__(self, rows: Rows, keys: Tensor, vectors: Tensor, prior: Prior) -> None:
        """`rows.values` are the centred ratings and their random keys. `vectors` have the bias last."""
        self.rows, self.keys, self.vectors, self.prior = rows, keys, vectors, prior
        self.rated, self.unrated = rows.counts > 0, torch.nonzero(rows.counts[:, 0] == 0)[:, 0]
        self.trust, self.tightness = torch.ones_like(rows.counts), torch.ones_like(rows.counts)
        self.noise = torch.ones_like(rows.counts)  # the expected inverse of the trust
        prior.weigh(self.tightness * self.rated)

    def design(self) -> Tensor:
        """What the other side's vectors are multiplied by."""
        design = self.vectors.clone()
        design[:, -1] = 1
        return design

    def centre(self, other: Side) -> None:
        """Move the mean factors into the other side's biases. That changes no prediction, so they would drift."""
        counts = self.rows.counts
        sums = self.prior.group.sum_(torch.cat([(counts.T @ self.vectors)[0, :-1], counts.sum(0)]))
        mean = sums[:-1] / sums[-1]
        self.vectors[:, :-1] -= mean
        self.prior.weights[0, :-1] -= mean  # the first feature is the constant
        for moved in other.vectors, other.prior.weights:
            moved[:, -1] += moved[:, :-1] @ mean.to(moved)

    def errors(self, other: Side, design: Tensor) -> Tensor:
        products = self.rows.dots(self.vectors, design)
        products += other.vectors[:, -1].contiguous().index_select(0, self.rows.columns)
        return torch.sub(self.rows.values[0], products, out=products)

    def draw_scales(self, squared: Tensor, gap: Tensor, random: np.random.Generator) -> None:
        """From each row's squared errors, in units of its ratings' variance at a trust of 1, and whitened gap."""
        normals = noise.normal(self.keys, 2, random)
        shape, rate = TRUST_SHAPE + self.rows.counts / 2, TRUST_SHAPE + squared / 2
        self.trust.copy_(noise.gamma(shape, normals[:, :1]) / rate)
        self.noise.lerp_(rate / (shape - 1), 0.5)
        shape = TIGHTNESS_SHAPE + self.rated * gap.shape[1] / 2
        rate = TIGHTNESS_SHAPE + self.rated * squared_norms(gap) / 2
        self.tightness.copy_(noise.gamma(shape, normals[:, 1:]) / rate)
        self.prior.weigh(self.tightness * self.rated)

    def draw_vectors(
        self,
        design: Tensor,
        trust: Tensor,
        errors: Tensor,
        gap: Tensor,
        alpha: Tensor,
        steps: int,
        random: np.random.Generator,
    ) -> None:
        """Least squares gives a draw when the ratings and the prior mean are each jittered by their own spread.

        `design` and `trust` are the other side's. `gap` is `(prior mean - vectors) @ root`, and is used up.
        """
        rows, root, own = self.rows, self.prior.root, alpha * self.trust
        strength, jitter = self.tightness / own, ((2 - RELAX) / RELAX / own).sqrt()
        gap.mul_(strength).addcmul_(noise.normal(self.keys, gap.shape[1], random), jitter * strength.sqrt())
        pull = rows.sums(errors, design * trust).addmm_(gap, root.T)
        pull.addcmul_(rows.sums(noise.uniform(rows.values[1], random), design * trust.sqrt()), jitter)
        self.vectors.add_(rows.solve(pull, design, root @ root.T, strength, steps, trust), alpha=RELAX)

    def spread(self, other: Side) -> Tensor:
        """Along each of its axes, the variance that the prior gives a typical prediction."""
        return self.rows.axes(other.design(), self.prior.root @ self.prior.root.T, torch.ones_like(other.trust))[1]

    def state(self) -> dict[str, Tensor]:
        return {"vectors": self.vectors, "trust": self.trust, "tightness": self.tightness, "noise": self.noise}


class Chain:
    def __init__(self, users: Side, items: Side, steps: int, seed: int) -> None:
        self.users, self.items, self.steps, self.seed = users, items, steps, seed
        self.alpha = users.vectors.new_ones(())
        self.ratings = int(items.rows.counts.sum(dtype=torch.float64))

    def sweep(self, index: int) -> Tensor:
        """Return this worker's summed squared error, as it stood between the two halves."""
        random = np.random.default_rng([self.seed, 1, index])
        is_full = index % SCALES_EVERY == 0 or index < EARLY
        if is_full:
            self.users.centre(self.items)
            self.items.centre(self.users)
        for side, other in (self.users, self.items), (self.items, self.users):
            mean = side.prior.draw(side.vectors, side.tightness * side.rated, random, WEIGHTS_RELAX if index else 1)
            side.vectors[side.unrated] = mean[side.unrated]
            design, gap = other.design(), mean.sub_(side.vectors) @ side.prior.root
            errors = side.errors(other, design)
            if is_full:
                squared = side.rows.sums(errors.square(), other.trust)
                if side is self.items:
                    self.alpha.copy_(random.gamma(1 + self.ratings / 2) / (0.1 + (side.trust * squared).sum() / 2))
                    self.alpha.clamp_(max=SHARPEST * self.ratings / (0.2 + side.rows.group.sum_(errors.square().sum())))
                side.draw_scales(self.alpha * squared, gap, random)
            side.draw_vectors(design, other.trust, errors, gap, self.alpha, self.steps, random)
        return errors.square_().sum().double()

    def doubts(self) -> list[tuple[Tensor, Tensor]]:
        """For users, then items: the variance that each row's uncertainty adds to a prediction, and an unknown row's.

        A rating tells less of one direction while the others, and the other side, are in doubt: hence the iteration.
        """
        sides = self.users, self.items
        spreads = self.users.spread(self.items), self.items.spread(self.users)
        doubts = [torch.zeros_like(side.noise) for side in sides]
        for at in (0, 1) * 3:
            side, other = sides[at], sides[1 - at]
            of_other = other.prior.group.sum_((doubts[1 - at] * other.rows.counts).sum()) / self.ratings
            evidence = side.rows.counts / (side.noise / self.alpha + doubts[at] + of_other)
            doubts[at] = (spreads[at] / (1 + evidence * spreads[at])).sum(1, keepdim=True)
        return [(doubt[:, 0], spread.sum()) for doubt, spread in zip(doubts, spreads, strict=True)]
