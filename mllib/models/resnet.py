"""A small residual network (He et al., 2016) for handwritten characters."""

import torch
from torch import Tensor, nn

from .. import checks
from ..sphere import unit
from .centring import centred
from .conv4 import conv_block
from .expectations import check_images

RADIUS = 10**0.5  # at this length, −‖a − b‖² is 20 cos(a, b), less a constant


class Residual(nn.Module):
    """Two convolutions, added to their own input, and then pooled to half the height and width."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.max_pool2d(self.path(x) + self.shortcut(x), 2, ceil_mode=True).relu()


class Trunk(nn.Module):
    """The layers with weights: ``[batch, 1, 28, 28]`` to unit rows ``[batch, dim]``."""

    def __init__(self, widths: tuple[int, int, int], dim: int) -> None:
        super().__init__()
        a, b, c = widths
        self.first = conv_block(1, a)  # 28 → 14
        self.blocks = nn.Sequential(Residual(a, a), Residual(a, b), Residual(b, c))  # 7, 4, 2
        self.last = nn.Sequential(nn.Flatten(), nn.Linear(4 * c, dim, False), nn.BatchNorm1d(dim))

    def forward(self, x: Tensor) -> Tensor:
        return unit(self.last(self.blocks(self.first(x))))


class ResNet(nn.Module):
    """Centre a character, then embed it: ``[batch, 1, height, width]`` to ``[batch, views × dim]``.

    Every output has the length √10, so squared distance acts as cosine with τ = 0.05.

    Args:
        widths: The channels of the three residual blocks.
        dim: The size of the embedding of one view.
        views: In eval mode, embed this many of the image's 8 turns and mirror images, and join
            the results. The network learns each as a class of its own, so they err differently.
    """

    channels = 1

    def __init__(
        self, widths: tuple[int, int, int] = (32, 80, 160), dim: int = 128, views: int = 1
    ) -> None:
        super().__init__()
        checks.choice("views", views, range(1, 9))
        self.trunk = Trunk(widths, dim)
        self.arguments: dict = {"widths": widths, "dim": dim, "views": views}

    def forward(self, x: Tensor) -> Tensor:
        check_images(self, x)
        x = centred(x)
        turned = [x.rot90(k, dims=(2, 3)) for k in range(4)]
        views = [*turned, *(view.flip(3) for view in turned)]
        used = views[: 1 if self.training else self.arguments["views"]]
        return RADIUS * unit(torch.cat([self.trunk(view) for view in used], dim=1))
