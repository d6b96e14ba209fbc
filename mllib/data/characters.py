"""Turn drawings of characters into classes for few-shot learning."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .image_set import ImageSet


class Runs(NamedTuple):
    """Fixed one-shot tasks.

    Args:
        support: ``[runs, ways, 1, size, size]``, one drawing of each class.
        query: ``[runs, ways, 1, size, size]``, the drawings to classify.
        answers: ``[runs, ways]``, the position in ``support`` of each query's class.
    """

    support: Tensor
    query: Tensor
    answers: Tensor


def shrink(ink: Tensor, size: int, antialias: bool = True) -> Tensor:
    """Resize ``[n, height, width]`` floats in [0, 1] to ``[n, size, size]`` bytes."""
    small = F.interpolate(ink[:, None], size=size, mode="bilinear", antialias=antialias)
    return (255 * small[:, 0]).round().byte()


def as_classes(drawings: Tensor, names: Sequence[str], title: str, rotations: bool) -> ImageSet:
    """Make a set from ``[characters, drawings, size, size]`` bytes; each turn is a new class."""
    turns = range(4 if rotations else 1)
    turned = torch.stack([drawings.rot90(k, dims=(2, 3)) for k in turns], dim=1)
    classes = tuple(f"{name}/rot{90 * k:03}" for name in names for k in turns)
    images = turned.flatten(end_dim=2)[:, None].float().div_(255)
    labels = torch.arange(len(classes)).repeat_interleave(drawings.shape[1])
    return ImageSet(images, labels, title, classes)
