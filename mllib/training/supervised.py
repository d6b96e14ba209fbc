"""Training on shuffled batches of labelled images."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from .. import checks
from ..data import ImageSet
from ..evaluation import embed
from ..losses import cross_entropy_loss
from .checkpoints import probe
from .history import History
from .loop import Task, fit
from .resident import Augment, Resident
from .settings import Settings

BATCH_SIZE = 256
Loss = Callable[[Tensor, Tensor], Tensor]


def train_embedding(
    network: nn.Module,
    train: ImageSet,
    loss: Loss,
    *,
    epochs: int = 10,
    batch_size: int = BATCH_SIZE,
    augment: Augment | None = None,
    views: int = 1,
    **settings: Any,
) -> History:
    """Minimise ``loss(network(images), labels)``.

    Args:
        network: Any module from a batch of images to ``[batch, dim]``.
        train: The labelled images.
        loss: A function of ``(embeddings, labels)``. Set a margin with ``functools.partial``.
        epochs: Passes over ``train``.
        batch_size: The most images in a batch, 256 by default. Batches are evened out.
        augment: A function that distorts a batch, such as ``data.random_affine``.
        views: How many distorted copies of each image a batch holds. Each carries its label.
        **settings: The fields of ``Settings``.
    """
    checks.counts(epochs=epochs, batch_size=batch_size, views=views)
    if views > 1 and augment is None:
        raise ValueError(f"views is {views}, but without augment all views would be identical")
    options = Settings(**settings)
    resident = Resident(train, augment, options.device)
    per_epoch = math.ceil(len(train) / batch_size)

    def batches() -> Iterator[tuple[Tensor, Tensor]]:
        for positions in torch.randperm(len(train)).to(resident.device).tensor_split(per_epoch):
            yield resident.take(positions.repeat_interleave(views))

    def identity() -> dict[str, Any]:
        dim = embed(network, train.images[:2], device=resident.device).shape[1]
        z = probe(12 * views, dim) * torch.logspace(-1.5, 0.5, 12 * views)[:, None] / dim**0.5
        labels = resident.labels.unique()[:3].repeat(12)[:12].repeat_interleave(views)
        value = loss(z.to(resident.images), labels).item()
        shape = {"batch_size": batch_size, "views": views}
        return {**resident.identity(), **shape, "the loss on a fixed batch": value}

    return fit(network, Task(batches, loss, per_epoch, epochs * per_epoch, identity), options)


def train_cross_entropy(classifier: nn.Module, train: ImageSet, **options: Any) -> History:
    """Train a module that returns ``[batch, classes]`` logits. Options as ``train_embedding``."""
    return train_embedding(classifier, train, cross_entropy_loss, **options)
