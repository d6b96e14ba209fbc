"""A task for zero-shot learning: two-digit numbers, described as a calculator would show them."""

import torch
from torch import Tensor

from .. import checks
from ..runtime import seeded
from .image_set import ImageSet

# The bars a to g of a seven-segment display run clockwise from the top, and g is the middle one.
_LIT = ("abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg")


def numbers(digits: ImageSet, count: int, seed: int = 0) -> ImageSet:
    """Return ``count`` random pairs of ``digits`` side by side, labelled from 0 to 99."""
    checks.counts(count=count)
    if len(digits) == 0 or digits.labels.min() < 0 or digits.labels.max() > 9:
        raise ValueError("digits must hold images with labels from 0 to 9")
    with seeded(seed):
        tens, ones = torch.randint(len(digits), (2, count))
    images = torch.cat([digits.images[tens], digits.images[ones]], dim=3)
    labels = 10 * digits.labels[tens] + digits.labels[ones]
    return ImageSet(images, labels, f"{digits.name} numbers", tuple(f"{n:02}" for n in range(100)))


def segments() -> Tensor:
    """Return ``[100, 14]``: for each number from 00 to 99, a 1 for each bar that it lights."""
    lit = torch.tensor([[float(bar in bars) for bar in "abcdefg"] for bars in _LIT])
    return torch.cat([lit.repeat_interleave(10, dim=0), lit.repeat(10, 1)], dim=1)
