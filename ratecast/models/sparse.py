"""Products with the rated cells of a batch of items, and their gradients. No dense rating matrix is built."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks)")

CACHED_FLOATS = 1 << 17  # of users' rows, read again and again from a core's own cache
CELLS_PER_RUN = 24  # on average, at least: shorter runs cost more in partial sums than the cache saves
PART_FLOATS = 1 << 19  # of a gradient that is made and used while it is in cache

Parts = Iterator[tuple[slice, Tensor]]  # some users, and their rows of a gradient, made when they are asked for


@dataclass(frozen=True)
class Cells:
    """Which users rated which items of a batch. A cell's values are kept in user order."""

    blocks: int  # of users
    parts: list[tuple[slice, slice]]  # some users and their cells
    items: Tensor
    user_starts: Tensor
    # The same cells for sums per item, in runs: one for each block of users and each item.
    users: Tensor
    run_starts: Tensor
    by_run: Tensor

    @classmethod
    def of(cls, item: np.ndarray, user: np.ndarray, shape: tuple[int, int], width: int, device: torch.device) -> Cells:
        """From cells sorted by user, in an items x users matrix that will multiply rows of `width` floats."""
        from scipy.sparse import csc_array

        items, users = shape
        blocks = max(1, min(users * width // CACHED_FLOATS, len(item) // (items * CELLS_PER_RUN)))
        user_starts = np.searchsorted(user, np.arange(users + 1, dtype=user.dtype))
        run = user // (users // blocks + 1) * items + item
        runs = csc_array((np.arange(len(user), dtype=np.int32), run, user_starts), (blocks * items, users)).tocsr()
        cuts = [*range(0, users, max(1, PART_FLOATS // width if device.type == "cpu" else users)), users]
        parts = [(slice(*ends), slice(*user_starts[list(ends)].tolist())) for ends in pairwise(cuts)]
        arrays = item, user_starts, runs.indices, runs.indptr, runs.data
        return cls(blocks, parts, *(torch.as_tensor(own, dtype=torch.int32, device=device) for own in arrays))

    def fetching(self, kept: Tensor) -> Cells:
        """For sums in which the other cells' values are zero. They all fetch row 0, which stays in cache."""
        return replace(self, items=self.items * kept, users=self.users * kept.index_select(0, self.by_run))

    def sum_per_user(self, values: Tensor, item_rows: Tensor) -> Tensor:
        return _bags(self.items, self.user_starts, values, item_rows)

    def sums_in_parts(self, values: Tensor, item_rows: Tensor) -> Parts:
        """`sum_per_user`, some users at a time."""
        for users, cells in self.parts:
            starts = self.user_starts[users.start : users.stop + 1] - cells.start
            yield users, _bags(self.items[cells], starts, values[cells], item_rows)

    def sum_per_item(self, values_by_run: Tensor, user_rows: Tensor) -> Tensor:
        return self.join_runs(_bags(self.users, self.run_starts, values_by_run, user_rows))

    def join_runs(self, per_run: Tensor) -> Tensor:
        return per_run.unflatten(0, (self.blocks, -1)).sum(0) if self.blocks > 1 else per_run

    def dots(self, item_rows: Tensor, user_rows: Tensor, plus: Tensor) -> Tensor:
        """For each cell, its item's row times its user's, added to `plus` in place."""
        if len(plus):
            shape = len(user_rows), len(item_rows)
            cells = torch.sparse_csr_tensor(self.user_starts, self.items, plus, shape, check_invariants=False)
            return torch.sparse.sampled_addmm(cells, user_rows, item_rows.T, out=cells).values()
        return plus


def _bags(rows: Tensor, starts: Tensor, values: Tensor, table: Tensor) -> Tensor:
    """A CSR matrix times a dense one. On a CPU this is several times faster than `torch.sparse.mm`."""
    if not len(rows):
        return table.new_zeros(len(starts) - 1, table.shape[1])
    return embedding_bag(rows, table.detach(), starts, mode="sum", per_sample_weights=values, include_last_offset=True)


class Encode(torch.autograd.Function):
    """`X @ weights`, where X holds `values` in the cells and zeros elsewhere. `receive` gets the weights' gradient."""

    @staticmethod
    def forward(ctx: Any, cells: Cells, values: Tensor, weights: Tensor, receive: Callable[[Parts], None]) -> Tensor:
        ctx.cells, ctx.values, ctx.receive = cells, values, receive
        return cells.sum_per_item(values.index_select(0, cells.by_run), weights)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, ...]:
        ctx.receive(ctx.cells.sums_in_parts(ctx.values, gradient.contiguous()))
        return None, None, None, None


class Decode(torch.autograd.Function):
    """`hidden @ weights.T + item_bias[:, None] + user_bias`, at the cells alone.

    The weights' gradient goes to `receive`, or if that is None, to autograd.
    """

    @staticmethod
    def forward(
        ctx: Any,
        cells: Cells,
        hidden: Tensor,
        item_bias: Tensor,
        weights: Tensor,
        user_bias: Tensor,
        receive: Callable[[Parts], None] | None,
    ) -> Tensor:
        ctx.cells, ctx.receive, hidden = cells, receive, hidden.contiguous()
        ctx.save_for_backward(hidden, weights)
        biases = item_bias.contiguous().index_select(0, cells.items)
        biases += user_bias.repeat_interleave(cells.user_starts.diff(), output_size=len(biases))
        return cells.dots(hidden, weights, biases)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        cells, (hidden, weights), gradient = ctx.cells, ctx.saved_tensors, gradient.contiguous()
        by_run = gradient.index_select(0, cells.by_run)
        if ctx.receive:
            ctx.receive(cells.sums_in_parts(gradient, hidden))
        return (
            None,
            cells.sum_per_item(by_run, weights),
            cells.join_runs(torch.segment_reduce(by_run, "sum", offsets=cells.run_starts, unsafe=True)),
            None if ctx.receive else cells.sum_per_user(gradient, hidden),
            torch.segment_reduce(gradient, "sum", offsets=cells.user_starts, unsafe=True),
            None,
        )


class Matrix:
    """Fixed values in the cells. Its products are differentiable in the rows that it multiplies."""

    def __init__(self, cells: Cells, values: Tensor) -> None:
        self._per_user = partial(cells.sum_per_user, values)
        self._per_item = partial(cells.sum_per_item, values.index_select(0, cells.by_run))

    def per_user(self, item_rows: Tensor) -> Tensor:
        return _Linear.apply(self._per_user, self._per_item, item_rows)

    def per_item(self, user_rows: Tensor) -> Tensor:
        return _Linear.apply(self._per_item, self._per_user, user_rows)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, product: Callable[[Tensor], Tensor], transposed: Callable[[Tensor], Tensor], rows: Tensor
    ) -> Tensor:
        ctx.transposed = transposed
        return product(rows)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transposed(gradient.contiguous())
