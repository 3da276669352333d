"""Sums between workers as steps of a model, so that model code reads as it would on one."""

from typing import Any

import torch
from torch import Tensor

from ratecast.parallel.group import Group


class SumOverWorkers(torch.autograd.Function):
    """From each worker's partial sum over its own users to the whole. The gradient is already equal everywhere."""

    @staticmethod
    def forward(ctx: Any, partial: Tensor, group: Group) -> Tensor:
        return group.sum_(partial.clone()) if group.size > 1 else partial.view_as(partial)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


class UsedByEachWorker(torch.autograd.Function):
    """Marks a value, equal everywhere, that each worker goes on to use for its own users. Sums the gradients."""

    @staticmethod
    def forward(ctx: Any, shared: Tensor, group: Group) -> Tensor:
        ctx.group = group
        return shared.view_as(shared)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        if ctx.group.size == 1:
            return gradient, None
        return ctx.group.sum_(gradient.clone(memory_format=torch.contiguous_format)), None
