"""The workers that train one model together. One process is a group of one."""

from typing import Any

import numpy as np
import torch
import torch.distributed as dist


class Group:
    """Every worker must make the same calls in the same order."""

    def __init__(self, device: torch.device | str = "cpu", distributed: bool = False) -> None:
        """With `distributed`, join torch's default process group, which the launcher has started."""
        self.device = torch.device(device)
        self.rank, self.size = (dist.get_rank(), dist.get_world_size()) if distributed else (0, 1)
        self.bytes_summed = 0

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def sum_(self, tensor: torch.Tensor) -> torch.Tensor:
        """Replace `tensor`, which is on the group's device, by its sum over the workers."""
        if self.size > 1:
            dist.all_reduce(tensor)
            self.bytes_summed += tensor.nbytes
        return tensor

    def follow_(self, tensor: torch.Tensor) -> torch.Tensor:
        """Replace `tensor` by the leader's. For eigenvectors and the like, which rounding can turn or flip."""
        if self.size > 1:
            dist.broadcast(tensor, 0)
        return tensor

    def total(self, values: Any) -> np.ndarray:
        """The sum of host numbers over the workers, in their own precision."""
        return self.sum_(torch.tensor(np.asarray(values), device=self.device)).cpu().numpy()

    def gather[T](self, value: T) -> list[T]:
        """Every worker's small Python value, in rank order. Also a barrier."""
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def leaders[T](self, value: T) -> T:
        """The leading worker's value, for decisions that all must share."""
        return self.gather(value)[0]

    def own_shards(self, shard_ratings: list[int]) -> range:
        """This worker's run of virtual shards, cut so that workers hold about equally many ratings. May be empty."""
        before = np.cumsum([0, *shard_ratings])
        cuts = [int(np.abs(before - before[-1] * rank / self.size).argmin()) for rank in range(self.size)]
        cuts.append(len(shard_ratings))
        return range(cuts[self.rank], cuts[self.rank + 1])
