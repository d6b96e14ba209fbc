"""Stands in for a first convolution, BatchNorm, max-pooling and ReLU: skips their largest tensors.

The first convolution turns one channel into 64. For a 600-image episode that is 120 MB, which
the plain layers write and read several times. We never store it:

1. The convolution is linear in the 3×3 patches, so the mean and variance that BatchNorm needs
   follow from the patches' own mean and 9×9 covariance.
2. With those known, convolution and BatchNorm together are one small matrix.
3. We multiply by that matrix and pool, a cache-sized slice at a time.

Values, gradients and running statistics are those of the plain layers, up to rounding.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .winograd import keeps_size

WINDOWS_AT_ONCE = 2048


def fits(layers: Sequence[Any], x: Tensor) -> bool:
    """Other layers, gradients of the image and odd shapes all take the plain route."""
    if [type(layer) for layer in layers] != [nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d, nn.ReLU]:
        return False
    conv, norm, pool, _ = layers
    return (
        keeps_size(conv)
        and {pool.kernel_size, pool.stride} <= {2, (2, 2)}
        and (pool.padding, pool.dilation) == (0, 1)
        and (norm.affine and norm.track_running_stats and norm.momentum is not None)
        and norm.bias is not None
        and not x.requires_grad
        and len(x) >= 16
        and x.shape[1] == conv.in_channels <= 3
        and x.shape[2] % 2 == x.shape[3] % 2 == 0
    )


def run(layers: Sequence[Any], x: Tensor) -> Tensor:
    """Return what the four layers make of ``x``."""
    conv, norm, _, _ = layers
    batch, _, height, width = x.shape
    patches = _patches(x)
    kernel = conv.weight.flatten(start_dim=1)  # [outputs, k]
    bias = 0 if conv.bias is None else conv.bias
    mean, variance = _statistics(patches[:, :-1], kernel, bias, norm)
    scale = norm.weight * (variance + norm.eps).rsqrt()
    offset = norm.bias + (bias - mean) * scale
    matrix = torch.cat([kernel.T * scale, offset[None]])  # [k + 1, outputs]
    pooled = _PooledProduct.apply(patches, matrix).relu_()
    return pooled.view(batch, height // 2, width // 2, -1).permute(0, 3, 1, 2)


def _patches(x: Tensor) -> Tensor:
    """Return ``[4, k + 1, windows]``: the patch at each corner of each pooling window, then a 1."""
    patches = F.pad(x, (1, 1, 1, 1)).unfold(2, 3, 1).unfold(3, 3, 1)
    patches = patches.unflatten(3, (-1, 2)).unflatten(2, (-1, 2))  # [n, c, h, 2, w, 2, 3, 3]
    patches = patches.permute(3, 5, 1, 6, 7, 0, 2, 4).reshape(4, 9 * x.shape[1], -1)
    return F.pad(patches, (0, 0, 0, 1), value=1)


def _statistics(patches: Tensor, kernel: Tensor, bias: Any, norm: Any) -> tuple[Tensor, Tensor]:
    """Return the mean and variance that ``norm`` would use, and update it as it would itself."""
    if not norm.training:
        return norm.running_mean, norm.running_var
    count = patches[:, 0].numel()
    centre = patches.mean(dim=(0, 2))
    slices = (patches - centre[:, None]).split(8 * WINDOWS_AT_ONCE, dim=2)
    covariance = torch.stack([p @ p.mT for p in slices]).sum(dim=(0, 1)) / count
    mean = kernel @ centre + bias
    variance = (kernel @ covariance * kernel).sum(dim=1).clamp_min(0)
    with torch.no_grad():
        norm.running_mean.lerp_(mean, norm.momentum)
        norm.running_var.lerp_(variance * count / (count - 1), norm.momentum)
        norm.num_batches_tracked += 1
    return mean, variance


class _PooledProduct(torch.autograd.Function):
    """``(patches.mT @ matrix).amax(dim=0)``, recomputed in the backward pass, not stored."""

    @staticmethod
    def forward(ctx: Any, patches: Tensor, matrix: Tensor) -> Tensor:
        ctx.save_for_backward(patches, matrix)
        pooled = matrix.new_empty(patches.shape[2], matrix.shape[1])
        slices = patches.split(WINDOWS_AT_ONCE, dim=2), pooled.split(WINDOWS_AT_ONCE)
        for p, out in zip(*slices, strict=True):
            torch.amax(p.mT @ matrix.detach(), dim=0, out=out)
        return pooled

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> Any:
        patches, matrix = ctx.saved_tensors
        gradient = torch.zeros_like(matrix)
        slices = patches.split(WINDOWS_AT_ONCE, dim=2), outer.split(WINDOWS_AT_ONCE)
        for p, g in zip(*slices, strict=True):
            corners = p.mT @ matrix.detach()
            won = corners.eq_(corners.amax(dim=0))  # corners that tie share the gradient
            gradient = gradient + (p @ won.mul_(g / won.sum(dim=0))).sum(dim=0)
        return None, gradient
