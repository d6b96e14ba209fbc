"""Take a character's place and size out of the picture, so that no weights are spent on them."""

import torch
from torch import Tensor

SIDE, SPREAD = 28, 5.9


def centred(images: Tensor) -> Tensor:
    """Move the ink's centre of mass to the middle, and zoom until its spread is ``SPREAD`` pixels.

    Takes ``[batch, 1, height, width]`` with paper at 0, and returns ``[batch, 1, 28, 28]``.
    """
    ink = images[:, 0].to(torch.promote_types(images.dtype, torch.float32)).clamp_min(0) + 1e-8
    (row, height), (column, width) = _moments(ink.sum(dim=2)), _moments(ink.sum(dim=1))
    step = ((height**2 + width**2) / 2).sqrt() / SPREAD  # one zoom for both axes keeps the shape
    down = _resampler(row, step, images.shape[2]).to(images)
    across = _resampler(column, step, images.shape[3]).to(images)
    return (down @ images[:, 0] @ across.mT)[:, None]


def _moments(profile: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and standard deviation, each ``[batch, 1]``, of the ink along one axis."""
    share = profile / profile.sum(dim=1, keepdim=True)
    place = torch.arange(profile.shape[1], device=profile.device)
    mean = (share * place).sum(dim=1, keepdim=True)
    variance = (share * (place - mean) ** 2).sum(dim=1, keepdim=True)
    return mean, variance.clamp_min(1).sqrt()


def _resampler(centre: Tensor, step: Tensor, pixels: int) -> Tensor:
    """Return ``[batch, 28, pixels]``: Lanczos weights for 28 points, ``step`` pixels apart."""
    offsets = torch.arange(SIDE, device=centre.device) - (SIDE - 1) / 2
    blur = step.clamp_min(1)[..., None]  # shrinking must average, or thin strokes break up
    t = ((centre + step * offsets)[..., None] - torch.arange(pixels, device=centre.device)) / blur
    return t.sinc() * (t / 2).sinc() * (t.abs() < 2) / blur
