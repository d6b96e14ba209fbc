"""Refuse images that a network would make nonsense of."""

from typing import Any

import torch
from torch import Tensor, nn

from ..tracing import traced


def expecting_ink(network: nn.Module) -> nn.Module:
    """Mark a network whose weights have only ever seen ink at 1 on paper at 0."""
    vars(network)["expects_ink"] = True
    return network


def check_images(network: Any, images: Tensor) -> None:
    if images.ndim != 4 or images.shape[1] != network.channels or min(images.shape[2:]) < 16:
        raise ValueError(
            f"images must be [batch, {network.channels}, height, width] and at least 16 × 16 "
            f"pixels, but are {list(images.shape)}"
        )
    if not traced() and getattr(network, "expects_ink", False) and len(images):
        if network.training and any(weight.requires_grad for weight in network.parameters()):
            network.expects_ink = False  # it is learning what it is given
        elif problem := _unlike_ink(images.detach()[:, 0]):
            raise ValueError(
                f"this network takes ink at 1 on paper at 0, but {problem}. Divide bytes by 255, "
                "turn black ink on white into 1 - images, and do not standardise. "
                "data.handwriting prepares any picture."
            )


def _unlike_ink(x: Tensor) -> str | None:
    low, high = (extreme.item() for extreme in x.aminmax())
    if low < -0.35 or high > 1.5 or 0 < high < 0.05:
        return f"these images run from {low:.3g} to {high:.3g}"
    edge = torch.cat([x[:, 0], x[:, -1], x[:, :, 0], x[:, :, -1]], dim=1).float()
    if ((edge.mean(dim=1) > 0.75) | (edge.abs().amin(dim=1) > 0.15)).any():
        return "the paper around the edge of an image is not 0"
    return None
