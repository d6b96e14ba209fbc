"""A training set that stays on the device, and is batched by indexing."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .. import checks
from ..data import ImageSet
from ..runtime import Device, pick_device, seeded
from .checkpoints import digest, probe

Augment = Callable[[Tensor], Tensor]


class Resident:
    def __init__(self, train: ImageSet, augment: Augment | None, device: Device) -> None:
        if len(train) == 0:
            raise ValueError("the training set is empty")
        checks.finite("the training images", train.images)
        self.device, self.augment = pick_device(device), augment
        self.images, self.labels = train.images.to(self.device), train.labels.to(self.device)

    def take(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Return the images at ``positions`` ``[n]``, augmented, and their labels."""
        images = self.images.index_select(0, positions)
        return self.augment(images) if self.augment else images, self.labels[positions]

    def identity(self) -> dict[str, Any]:
        """Describe the data and the augmentation for a checkpoint."""
        effect = None
        if self.augment:
            sample = probe(2, *self.images.shape[1:]).abs().to(self.images)
            with seeded(0, self.device), torch.no_grad():
                effect = (self.augment(sample) - sample).square().mean().item()
        # No digest of the images: a probe's are embeddings, whose last bits vary by machine.
        rows = self.images.reshape(len(self.images), -1)
        shadow = (rows @ probe(rows.shape[1]).to(rows)).cpu().double()
        signature = (shadow.square() * (1 + probe(len(rows)))).mean().item()
        described = {"the labels' digest": digest(self.labels), "the images' signature": signature}
        return {**described, "the augmentation's effect": effect}
