"""The peers that we write ourselves: PyTorch as a tutorial would have it, with no tricks."""

import random
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mllib import data


def conv4_like(ours: Any) -> nn.Sequential:
    """Return plain blocks (convolution, BatchNorm, ReLU, pool) with the weights of ``ours``."""
    layers: list[nn.Module] = []
    for conv, norm, _, _ in (ours.first, *ours.rest):
        like = {"dtype": conv.weight.dtype}
        plain: Any = nn.Conv2d(conv.in_channels, conv.out_channels, 3, padding=1, **like)
        plain.load_state_dict({"weight": conv.weight, "bias": torch.zeros(conv.out_channels)})
        plain.bias.requires_grad_(False)  # BatchNorm cancels it; frozen, it cannot drift on noise
        plain_norm = nn.BatchNorm2d(conv.out_channels, **like)
        plain_norm.load_state_dict(norm.state_dict())
        layers += [plain, plain_norm, nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten())


def episodes(train: data.ImageSet, ways: int, shots: int, count: int) -> Iterator[Tensor]:
    """Yield ``[ways, shots + 5, 1, 28, 28]`` images from a set with 20 drawings a class."""
    classes = train.images.unflatten(0, (-1, 20))
    for _ in range(count):
        chosen = random.sample(range(len(classes)), ways)
        yield torch.stack([classes[c, random.sample(range(20), shots + 5)] for c in chosen])


def prototypical_loss(encoder: nn.Module, images: Tensor, shots: int) -> Tensor:
    z = encoder(images.flatten(0, 1)).unflatten(0, images.shape[:2])
    centres, queries = z[:, :shots].mean(dim=1), z[:, shots:].flatten(0, 1)
    answers = torch.arange(len(z), device=z.device).repeat_interleave(z.shape[1] - shots)
    return F.cross_entropy(-(queries[:, None] - centres).square().sum(dim=2), answers)


def descend(model: nn.Module, step_losses: Iterator[Tensor]) -> None:
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)
    for loss in step_losses:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()
