"""Batches in which every example meets a classmate."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.utils.data import Sampler

from .. import checks


class BalancedSampler(Sampler[list[int]]):
    """Cuts each class into small groups, and deals the groups into batches, like cards.

    An epoch shows every example once, and only one with no classmate at all goes without a
    positive. Each batch is a list of positions, so this serves as a ``DataLoader``'s
    ``batch_sampler``. The shuffling follows ``torch.manual_seed``.

    Args:
        labels: ``[n]`` integers, the class of each example.
        batch_size: The most examples in a batch.
        per_class: The size of a group, 2 or more. A class that does not divide evenly gets
            smaller groups, or one group of three in place of a lone example.
    """

    def __init__(
        self, labels: Tensor | Sequence[int], batch_size: int = 256, per_class: int = 2
    ) -> None:
        self.labels = torch.as_tensor(labels).cpu()
        checks.labels("labels", self.labels, self.labels.numel())
        checks.counts(examples=len(self.labels), batch_size=batch_size, per_class=per_class)
        if per_class < 2 or batch_size < 2 * per_class:
            raise ValueError(
                f"a batch needs two groups of two or more, but batch_size is {batch_size} "
                f"and per_class is {per_class}"
            )
        class_sizes = self.labels.unique(return_counts=True)[1].tolist()
        self.group_sizes = torch.tensor([g for n in class_sizes for g in _cut(n, per_class)])

        # The largest groups are dealt first, so the first batch is the fullest in every epoch.
        dealt = self.group_sizes.sort(descending=True).values
        self.batches = math.ceil(len(self.labels) / batch_size)
        while dealt[:: self.batches].sum() > batch_size:
            self.batches += 1

    def __len__(self) -> int:
        return self.batches

    def __iter__(self) -> Iterator[list[int]]:
        examples = _shuffled_by(self.labels)  # class by class, so each stretch is one group
        turn = _shuffled_by(-self.group_sizes).argsort()  # when each group is dealt
        batch = (turn % self.batches).repeat_interleave(self.group_sizes)  # where each example goes
        batches = examples[batch.argsort(stable=True)].split(batch.bincount().tolist())
        return (batches[b].tolist() for b in torch.randperm(self.batches).tolist())


def _cut(size: int, per_class: int) -> list[int]:
    """Return the sizes of one class's groups, as even as can be, and none of them 1."""
    groups = max(1, min(math.ceil(size / per_class), size // 2))
    return [(size + i) // groups for i in range(groups)]


def _shuffled_by(keys: Tensor) -> Tensor:
    """Return the positions in rising order of key, with equal keys in random order."""
    order = torch.randperm(len(keys))
    return order[keys[order].argsort(stable=True)]


def chance_of_no_positive(labels: Tensor, batch_size: float) -> float:
    """Return how often shuffling leaves an anchor of the smallest class without its classmates."""
    sizes = labels.unique(return_counts=True)[1]
    if not (sizes > 1).any():
        return 0
    elsewhere = 1 - (batch_size - 1) / (len(labels) - 1)  # for any one of them
    return max(elsewhere, 0) ** (int(sizes[sizes > 1].min()) - 1)
