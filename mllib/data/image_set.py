"""A labelled data set that lives in two tensors."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from .. import checks, inputs


@dataclass(frozen=True, eq=False, repr=False)
class ImageSet:
    """Images and their labels. Index it with a slice, a mask or positions to get a smaller set.

    Args:
        images: ``[n, channels, height, width]`` floats. Ours run from 0 (paper) to 1 (ink).
            Rows of numbers or of token ids will do too, and so will a tuple or dict of tensors.
        labels: ``[n]`` integers.
        name: What to call the set in a title.
        classes: The name of each label, if the labels have names.
    """

    images: Any
    labels: Tensor
    name: str = "images"
    classes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        checks.labels("labels", self.labels, checks.inputs("images", self.images))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: slice | Tensor | list[int]) -> "ImageSet":
        if isinstance(index, Integral):
            raise TypeError(f"for one example, use .images[{index}] and .labels[{index}]")
        return replace(self, images=inputs.rows(self.images, index), labels=self.labels[index])

    def __repr__(self) -> str:
        shape = " and ".join(" × ".join(map(str, x.shape[1:])) for x in inputs.tensors(self.images))
        return (
            f"{self.name}: {len(self):,} images of {shape}, {len(self.labels.unique()):,} classes"
        )

    def sample(self, count: int, seed: int = 0) -> "ImageSet":
        """Return ``count`` examples in random order, or all of them if there are fewer."""
        checks.counts(count=count)
        return self[self._shuffled(seed)[:count]]

    def split(self, fraction: float, seed: int = 0) -> tuple["ImageSet", "ImageSet"]:
        """Hold out a random ``fraction`` of the examples, and return ``(rest, held_out)``."""
        count = round(fraction * len(self))
        if not 0 < count < len(self):
            raise ValueError(f"fraction {fraction} of {len(self)} examples leaves one side empty")
        order = self._shuffled(seed)
        return self[order[count:]], self[order[:count]]

    def _shuffled(self, seed: int) -> Tensor:
        return torch.randperm(len(self), generator=torch.Generator().manual_seed(int(seed)))
