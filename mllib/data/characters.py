"""Turn drawings of characters into classes for few-shot learning."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import checks
from ..runtime import seeded
from .image_set import ImageSet

# Omniglot's page is 105 pixels wide. A typical character spans 66 of them, with a 5-pixel pen.
PAGE, SPAN, PEN = 105, 66, 5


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


def with_mirrors(characters: ImageSet) -> ImageSet:
    """Add the mirror image of each class as a new class."""
    checks.images(characters.images)
    first = len(characters.classes) or int(characters.labels.max()) + 1
    return ImageSet(
        torch.cat([characters.images, characters.images.flip(3)]),
        torch.cat([characters.labels, characters.labels + first]),
        characters.name,
        (*characters.classes, *(f"{name}/mirrored" for name in characters.classes)),
    )


def alphabet_runs(characters: ImageSet, each: int = 100, ways: int = 20, seed: int = 0) -> Runs:
    """Return one-shot tasks like Lake's, ``each`` from every alphabet with enough characters.

    A run takes random upright characters of one alphabet. One random person draws the support
    set, and another the queries. ``characters`` is a whole side of ``omniglot`` or ``glyphs``, and
    may hold embeddings in place of its images.
    """
    checks.counts(each=each, ways=ways)
    alphabets: dict[str, list[Tensor]] = {}
    present, sizes = characters.labels.unique(return_counts=True)
    by_class = characters.labels.argsort(stable=True).split(sizes.tolist())
    for label, drawings in zip(present.tolist(), by_class, strict=True):
        if characters.classes and (name := characters.classes[label]).endswith("/rot000"):
            alphabets.setdefault(name.partition("/")[0], []).append(drawings)
    tables = [torch.stack(rows) for rows in alphabets.values() if len(rows) >= ways]
    if not tables:
        raise ValueError(f"{characters.name} has no alphabet of {ways} characters or more")
    with seeded(seed):
        chosen = torch.stack(
            [
                table[torch.randperm(len(table))[:ways]].T[torch.randperm(table.shape[1])[:2]]
                for table in tables  # each [characters, people]
                for _ in range(each)
            ]
        )
    support, query = characters.images[chosen].unbind(dim=1)
    return Runs(support, query, torch.arange(ways).repeat(len(chosen), 1))
