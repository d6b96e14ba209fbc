"""Redraw pen strokes so that they look like an Omniglot drawing."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .characters import PAGE, PEN, SPAN, shrink

Strokes = Sequence[Sequence[Sequence[float]]]
DOTS = 96  # along each line: one to a pixel, even on the diagonal of a whole character


def draw_strokes(strokes: Strokes, size: int = 28) -> Tensor:
    """Return ``[1, size, size]``: the strokes centred and scaled, whatever their place and size.

    Args:
        strokes: For each stroke, its ``(x, y)`` points, with y growing downwards.
        size: The side of the image.
    """
    return draw_lines(as_lines(strokes), size)


def as_lines(strokes: Strokes) -> Tensor:
    """Return ``[points, 2, 2]``: a line to each point from the one before, or from itself."""
    paths = [np.asarray(stroke, dtype=float) for stroke in strokes if len(stroke)]
    if not paths or not all(path.shape[1:] == (2,) and np.isfinite(path).all() for path in paths):
        raise ValueError("strokes must hold at least one point, each a finite (x, y)")
    starts = np.concatenate([np.concatenate([path[:1], path[:-1]]) for path in paths])
    return torch.tensor(np.stack([starts, np.concatenate(paths)], axis=1))


def draw_lines(lines: Tensor, size: int = 28) -> Tensor:
    """Dot each line onto the page, widen the dots to a round pen, and shrink the page."""
    low, high = lines.amin(dim=(0, 1)), lines.amax(dim=(0, 1))
    extent = (high - low).max()
    placed = (lines - (low + high) / 2) * SPAN / torch.where(extent > 0, extent, 1) + PAGE // 2
    along = torch.arange(DOTS)[:, None, None] / (DOTS - 1)
    x, y = (placed[:, 0] + along * (placed[:, 1] - placed[:, 0])).round().long().unbind(dim=2)
    dots = (y * PAGE + x).flatten()
    page = torch.zeros(PAGE * PAGE).scatter(0, dots, torch.ones_like(dots).float())

    reach = torch.arange(PEN) - PEN // 2
    pen = (reach[:, None] ** 2 + reach**2 <= (PEN / 2) ** 2).float()
    ink = F.conv2d(page.view(1, 1, PAGE, PAGE), pen[None, None], padding=PEN // 2).clamp(max=1)
    return shrink(ink[0], size) / 255
