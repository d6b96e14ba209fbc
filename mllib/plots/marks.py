"""What a panel can hold. Coordinates may be lists, arrays or tensors; colours index ``PALETTE``."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from matplotlib.colors import to_rgba_array

from .style import BLUE, GREY, PALETTE


def array(values: Any) -> np.ndarray:
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu().double()
    return np.asarray(values, dtype=float)


def _rows(name: str, values: Any) -> np.ndarray:
    xy = np.atleast_2d(array(values)) if len(values) else np.empty((0, 2))
    if xy.ndim != 2 or xy.shape[1] != 2:
        raise ValueError(f"{name} must have shape [n, 2], but has {list(xy.shape)}")
    return xy


def _columns(x: Any, y: Any) -> np.ndarray:
    x, y = array(x), array(y)
    if x.ndim != 1 or x.shape != y.shape:
        raise ValueError(f"x and y must be equally long lists, but are {x.shape} and {y.shape}")
    return np.stack([x, y], axis=1)


@dataclass(eq=False)
class Mark:
    """Positions ``[n, 2]`` with one colour or one each, and a label for the legend."""

    xy: np.ndarray
    colours: Any
    label: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not np.isfinite(self.xy).all():
            raise ValueError(f"{type(self).__name__} got coordinates that are NaN or infinite")
        self.colours = array(self.colours).astype(int).reshape(-1)
        if len(self.colours) not in (1, len(self.xy)):
            raise ValueError(f"there are {len(self.colours)} colours for {len(self.xy)} positions")


class Points(Mark):
    """Dots at ``xy`` ``[n, 2]``, ``size`` pixels wide, or rings; ``names`` are written beside."""

    def __init__(
        self,
        xy: Any,
        colour: Any = BLUE,
        size: float = 4,
        *,
        ring: bool = False,
        names: Sequence[str] = (),
        label: str = "",
    ) -> None:
        options = {"size": float(size), "ring": ring, "names": [str(name) for name in names]}
        super().__init__(_rows("xy", xy), colour, label, options)


class Line(Mark):
    """A curve through the points ``(x[i], y[i])``."""

    def __init__(
        self, x: Any, y: Any, colour: int = BLUE, label: str = "", *, dashed: bool = False
    ) -> None:
        super().__init__(_columns(x, y), colour, label, {"dashed": dashed})


class Segments(Mark):
    """Straight lines or arrows from ``starts`` to ``ends``, both ``[n, 2]``."""

    def __init__(
        self, starts: Any, ends: Any, colour: int = GREY, label: str = "", *, arrows: bool = False
    ) -> None:
        ends = np.broadcast_arrays(_rows("starts", starts), _rows("ends", ends))
        super().__init__(np.stack(ends, axis=1).reshape(-1, 2), colour, label, {"arrows": arrows})


class Bars(Mark):
    """One bar for each height, with ``names`` below."""

    def __init__(self, heights: Any, colour: Any = BLUE, names: Sequence[str] = ()) -> None:
        xy = _columns(range(len(heights)), heights)
        super().__init__(xy, colour, "", {"names": [str(name) for name in names]})


class Regions(Mark):
    """A map of colours ``[rows, columns]`` over a rectangle, its first row at the bottom.

    ``strength``, from 0 to 1 for the whole map or for each cell, fades it.
    """

    def __init__(
        self, colours: Any, xlim: Sequence[float], ylim: Sequence[float], strength: Any = 1.0
    ) -> None:
        super().__init__(_columns(xlim, ylim), GREY)
        rgba = to_rgba_array(PALETTE)[array(colours).astype(int) % len(PALETTE)]
        rgba[..., 3] = 0.4 * np.round(16 * array(strength).clip(0, 1)) / 16
        self.pixels = (255 * rgba[::-1]).astype(np.uint8)
