"""A least-squares problem for every user, or for every item, all solved at once by conjugate gradients.

No row's Gram matrix is built and nothing is padded: a step is two passes over the ratings, whatever their shape.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ratecast.models.sparse import CACHED_FLOATS, CELLS_PER_RUN
from ratecast.parallel.group import Group

SHARED_CACHE_FLOATS = 1 << 21  # a block of items. Unlike users, they seldom outgrow the cache that cores share
TINY = 1e-30  # keeps a row that is already solved from dividing zero by zero


@dataclass(frozen=True)
class Rows:
    """A worker's ratings as one side sees them: a row per own user, or a row per item.

    A `table` has a vector for each column, which is a row of the other side. The cells lie in runs, one for each
    block of columns and each row, so that the part of the table in use stays in cache.
    """

    columns: Tensor  # int32, one per cell
    starts: Tensor  # of the runs
    blocks: int
    values: list[Tensor]  # what `sides` was given per rating, in the order of these cells
    counts: Tensor  # float32, rows x 1: the cells in each row, over all workers
    shares: Tensor  # float32, columns x 1: each column's part of all workers' cells
    group: Group  # the workers among whom a row's cells are spread

    def dots(self, own: Tensor, table: Tensor) -> Tensor:
        """For each cell, its row's vector times its column's."""
        products = own.new_zeros(len(self.columns))
        if not len(products):
            return products
        own = own.repeat(self.blocks, 1) if self.blocks > 1 else own
        shape = len(own), len(table)
        cells = torch.sparse_csr_tensor(self.starts, self.columns, products, shape, check_invariants=False)
        return torch.sparse.sampled_addmm(cells, own, table.T, out=cells).values()

    def sums(self, values: Tensor | None, table: Tensor) -> Tensor:
        """For each row, the sum of its columns' vectors, each times the cell's value if there are `values`."""
        if not (len(self.columns) and table.numel()):  # embedding_bag reads out of bounds in an empty table
            return self.group.sum_(table.new_zeros((len(self.starts) - 1) // self.blocks, table.shape[1]))
        runs = embedding_bag(
            self.columns,
            table.contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )
        return self.group.sum_(runs.unflatten(0, (self.blocks, -1)).sum(0) if self.blocks > 1 else runs)

    def solve(
        self,
        pull: Tensor,
        table: Tensor,
        precision: Tensor,
        strength: Tensor,
        steps: int,
        weights: Tensor | None = None,
    ) -> Tensor:
        """For each row, `x` in `(strength precision + Σ weight v vᵀ) x = pull`, summed over its columns' vectors `v`.

        `precision` is one positive definite matrix; `strength` is rows x 1 and `weights` is columns x 1.
        It starts from zero and is exact after as many steps as the table is wide; two or three come close.
        """
        weights = table.new_ones(len(table), 1) if weights is None else weights
        axes, spread = self.axes(table, precision, weights)
        table = table @ axes
        weighted = table * weights
        # Were a row's columns typical ones, its matrix would be this diagonal.
        diagonal = torch.addcmul(strength, self.counts, spread)
        rest = pull @ axes
        direction = rest / diagonal
        size, found = _row_dots(rest, direction), torch.zeros_like(rest)
        for _ in range(steps - 1):
            bent = self.sums(self.dots(direction, table), weighted).addcmul_(direction, strength)
            length = size / _row_dots(direction, bent).clamp_(min=TINY)
            found.addcmul_(direction, length)
            eased = torch.div(rest.addcmul_(bent, length, value=-1), diagonal, out=bent)
            before, size = size, _row_dots(rest, eased)
            direction = eased.addcmul_(direction, size / before.clamp_(min=TINY))
        # The last step needs only its length, which is one number per row to sum.
        bend = self.sums(self.dots(direction, table).square_(), weights).addcmul_(squared_norms(direction), strength)
        return found.addcmul_(direction, size / bend.clamp_(min=TINY)) @ axes.T

    def ridge(
        self, own: Tensor, table: Tensor, targets: Tensor, precision: Tensor, strength: Tensor, steps: int
    ) -> Tensor:
        """Move each row `x` of `own`, in place, towards the least `Σ (target - x·v)² + strength xᵀ precision x`."""
        errors = self.dots(own, table).neg_().add_(targets)
        pull = self.sums(errors, table).addcmul_(own @ precision, strength, value=-1)
        return own.add_(self.solve(pull, table, precision, strength, steps))

    def axes(self, table: Tensor, precision: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """A basis in which `precision` is the identity and the mean `weight v vᵀ` is diagonal, and that diagonal."""
        typical = self.group.sum_(table.T @ (table * (weights * self.shares))).double()
        root = torch.linalg.cholesky_ex(precision.double()).L
        whiten = torch.linalg.solve_triangular(root, torch.eye(len(root)).to(root), upper=False)
        spread, turn = torch.linalg.eigh(whiten @ typical @ whiten.T)
        return self.group.follow_((whiten.T @ turn).float()), spread.clamp_(min=0).float()


def sides(
    user: np.ndarray, item: np.ndarray, shape: tuple[int, int], width: int, group: Group, *values: np.ndarray
) -> tuple[Rows, Rows]:
    """The users' rows and the items', from one worker's ratings sorted by user, for tables about `width` wide."""
    from scipy.sparse import csr_array

    users, items = shape
    index = np.int32 if len(user) < 1 << 31 else np.int64
    starts = np.searchsorted(user, np.arange(users + 1, dtype=user.dtype)).astype(index)

    blocks = max(1, min(users * width // CACHED_FLOATS, len(item) // (items * CELLS_PER_RUN)))
    run = item if blocks == 1 else user // (users // blocks + 1) * items + item
    runs = csr_array((np.arange(len(user), dtype=index), run, starts), (users, blocks * items)).tocsc()

    def tensor(array: np.ndarray, kind: Any = None) -> Tensor:
        return torch.as_tensor(np.require(array, kind, ("C", "W")), device=group.device)

    of_users = tensor(np.diff(starts), np.float32)[:, None]
    of_items = group.sum_(tensor(np.diff(runs.indptr).reshape(blocks, items).sum(0), np.float32))[:, None]
    by_item = [tensor(part.take(runs.data)) for part in values]

    item_blocks = max(1, min(items * width // SHARED_CACHE_FLOATS, len(item) // max(1, users * CELLS_PER_RUN)))
    if item_blocks > 1:
        block = (item // (items // item_blocks + 1)).astype(np.uint16)
        starts = np.append(0, np.bincount(block * np.int64(users) + user, minlength=item_blocks * users).cumsum())
        order = np.argsort(block, kind="stable")
        item, values = item[order], tuple(part[order] for part in values)
    by_user = [tensor(part) for part in values]
    total, alone = of_items.sum(), Group(group.device)
    return (
        Rows(tensor(item, index), tensor(starts, index), item_blocks, by_user, of_users, of_items / total, alone),
        Rows(
            tensor(runs.indices, index), tensor(runs.indptr, index), blocks, by_item, of_items, of_users / total, group
        ),
    )


def _row_dots(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(1, keepdim=True)


def squared_norms(rows: Tensor) -> Tensor:
    return torch.linalg.vector_norm(rows, dim=1, keepdim=True).square_()
