"""Random views of a whole batch at once, on the batch's own device.

torchvision's ``RandomAffine`` gives every image of a batch the same distortion, so it cannot serve.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import checks


def random_affine(
    images: Tensor,
    rotation: float = 0.25,
    scale: float = 0.15,
    shear: float = 0.15,
    shift: float = 0.08,
    warp: float = 0.0,
) -> Tensor:
    """Turn, stretch, slant and move each image by its own uniformly random amounts.

    Args:
        images: ``[batch, channels, height, width]``. What comes in at the edges is 0.
        rotation: The largest angle, in radians.
        scale: The largest stretch of each axis, as a fraction.
        shear: The largest slant.
        shift: The largest move, as a fraction of the side.
        warp: Also bend the image, by moving a 4×4 mesh of its points at random. This is the
            standard deviation of their moves, as a fraction of the side.
    """
    checks.images(images)
    u = 2 * torch.rand(6, len(images)) - 1  # drawn on the CPU, so that a seed works on any device
    cos, sin = (rotation * u[0]).cos(), (rotation * u[0]).sin()
    across, down, slant = 1 + scale * u[1], 1 + scale * u[2], shear * u[3]
    aspect = images.shape[2] / images.shape[3]  # the grid runs from −1 to 1 along both sides
    rows = [
        [across * cos, down * (slant * cos - sin) * aspect, 2 * shift * u[4]],
        [across * sin / aspect, down * (slant * sin + cos), 2 * shift * u[5]],
    ]
    matrices = torch.stack([torch.stack(row, dim=1) for row in rows], dim=1)  # [batch, 2, 3]
    grid = F.affine_grid(matrices.to(images), list(images.shape), align_corners=False)
    if warp:
        mesh = 2 * warp * torch.randn(len(images), 2, 4, 4).to(images)
        moves = F.interpolate(mesh, images.shape[2:], mode="bilinear", align_corners=True)
        grid = grid + moves.permute(0, 2, 3, 1)
    return F.grid_sample(images, grid, align_corners=False)
