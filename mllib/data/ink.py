"""Make a picture of one character look like an Omniglot drawing."""

import math
from functools import partial
from typing import Any

import numpy as np
import scipy  # which loads scipy.ndimage only when it is first used
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from . import clutter, marks
from .characters import PAGE, PEN, SPAN, shrink
from .pictures import ImageError, open_image

LONGEST_SIDE = 1600
MOST_INK = 0.42  # nearer to one half, either colour could be the paper


def handwriting(source: Any, size: int = 28) -> Tensor:
    """Return ``[1, size, size]``: the character centred and scaled, with ink at 1 and paper at 0.

    The colours of ink and paper, the character's place and size, dust, ruled lines, shadows and
    the edge of the table make no difference. The image should show one character.
    ``source`` is anything that ``open_image`` takes.
    """
    image = open_image(source, LONGEST_SIDE // 2)
    image = image.reduce(math.ceil(max(image.size) / LONGEST_SIDE))
    page = _on_page(marks.cropped(_ink(np.asarray(image).astype(np.float32))))
    return shrink(torch.tensor(page)[None].float(), size) / 255


def _ink(pixels: np.ndarray) -> np.ndarray:
    """Return ``[height, width]``, with paper at 0 and the pen's colour at 1."""
    colours = pixels[..., :3]
    if pixels.shape[2] == 4:
        alpha = pixels[..., 3:] / max(pixels[..., 3].max(), 1)
        solid = alpha[..., 0] > 0.5
        if not _is_a_sheet(colours, solid):
            return alpha[..., 0]
        colours = alpha * colours + (1 - alpha) * np.median(colours[solid], axis=0)
    ink = marks.as_ink(np.linalg.norm(colours - _paper(colours), axis=2))
    ink = clutter.uncluttered(ink, colours)
    if _is_half_ink(ink > 0.5):
        raise ImageError(
            "we cannot tell its ink from its paper: leave more paper around the character"
        )
    return ink


def _is_half_ink(strokes: np.ndarray) -> bool:
    edge = np.concatenate([strokes[0], strokes[-1], strokes[:, 0], strokes[:, -1]])
    return bool(strokes.mean() > MOST_INK and edge.mean() > 0.3)


def _is_a_sheet(colours: np.ndarray, solid: np.ndarray) -> bool:
    """Tell paper with something written on it from bare strokes on a transparent ground."""
    box = solid.any(axis=0).sum() * solid.any(axis=1).sum()
    filled = solid.sum() > 0.7 * box
    return bool(solid.all() or (filled and np.ptp(colours[solid], axis=0).max() > 32))


def _paper(colours: np.ndarray) -> np.ndarray:
    """Return the paper's colour at each pixel: the median of a wide neighbourhood."""
    height, width, _ = colours.shape
    rows, columns = (np.linspace(0, n - 1, 32).round().astype(int) for n in (height, width))
    sample = colours[rows][:, columns]
    median = partial(scipy.ndimage.median_filter, size=(11, 11, 1), mode="nearest")
    local = median(sample)
    misfit = np.abs(sample - local).max(axis=2, keepdims=True)
    local = median(np.where(misfit > misfit.max() / 3, local, sample))  # again, without the ink
    overall = np.median(sample, axis=(0, 1))
    steepest = max(np.abs(np.diff(local, axis=axis)).max() for axis in (0, 1))
    if (
        steepest >= np.abs(colours - overall).max() / 3
    ):  # no shadow is so sharp: it is a bold stroke
        return overall
    coarse = torch.tensor(local).permute(2, 0, 1)[None]
    smooth = F.interpolate(coarse, (height, width), mode="bilinear", align_corners=True)
    return smooth[0].permute(1, 2, 0).numpy()


def _on_page(ink: np.ndarray) -> np.ndarray:
    """Centre the character on a page like Omniglot's, with strokes as thick as its pen's."""
    pen, finer = marks.pen(ink > 0.3), 3  # a finer page lets the width change by part of a pixel
    span = max(ink.shape) - pen - 2  # between the middles of the outermost strokes
    zoom = finer * SPAN / max(span, 0.75 * max(ink.shape))
    width, height = (max(1, round(zoom * side)) for side in reversed(ink.shape))
    page = Image.new("F", (finer * PAGE, finer * PAGE))
    scaled = Image.fromarray(ink.astype(np.float32)).resize((width, height))
    page.paste(scaled, ((page.width - width) // 2, (page.height - height) // 2))
    strokes = np.asarray(page) > min(0.5, pen * zoom / 5)  # shrinking fades a fine line
    reach = (finer * PEN - marks.pen(strokes)) / 2
    if reach > 0:
        return scipy.ndimage.distance_transform_edt(~strokes) <= reach
    depth = scipy.ndimage.distance_transform_edt(strokes)
    excess = scipy.ndimage.maximum_filter(depth, finer * PEN) - (finer * PEN + 1) / 2
    return depth > excess.clip(min=0)
