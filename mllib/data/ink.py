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

from .characters import PAGE, PEN, SPAN, shrink
from .pictures import ImageError, open_image

LONGEST_SIDE = 1600
FAINTEST = 12  # the least distance between the colours of ink and paper, each from 0 to 255


def handwriting(source: Any, size: int = 28) -> Tensor:
    """Return ``[1, size, size]``: the character centred and scaled, with ink at 1 and paper at 0.

    The colours of ink and paper, soft shadows, and the character's place and size make no
    difference. The image should show one character on plain paper, and more paper than ink.
    ``source`` is anything that ``open_image`` takes.
    """
    image = open_image(source, LONGEST_SIDE // 2)
    image = image.reduce(math.ceil(max(image.size) / LONGEST_SIDE))
    page = _on_page(_cropped(_ink(np.asarray(image).astype(np.float32))))
    return shrink(torch.tensor(page)[None].float(), size) / 255


def _ink(pixels: np.ndarray) -> np.ndarray:
    """Return ``[height, width]`` in [0, 1]: how far each pixel's colour is from the paper's."""
    colours = pixels[..., :3]
    if pixels.shape[2] == 4:
        alpha = pixels[..., 3:] / max(pixels[..., 3].max(), 1)
        solid = alpha[..., 0] > 0.5
        if not _is_a_sheet(colours, solid):
            return alpha[..., 0]
        colours = alpha * colours + (1 - alpha) * np.median(colours[solid], axis=0)
    contrast = np.linalg.norm(colours - _paper(colours), axis=2)
    grain = 3 * np.median(contrast) + 0.5
    contrast -= grain
    if contrast.max() < max(FAINTEST, 2 * grain):
        return np.zeros_like(contrast)
    return (contrast / np.quantile(contrast[contrast > contrast.max() / 2], 0.9)).clip(0, 1)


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


def _cropped(ink: np.ndarray) -> np.ndarray:
    """Cut out the character, without marks far smaller than the pen, or small and far away."""
    marks, count = scipy.ndimage.label(ink > 0.3, structure=np.ones((3, 3)))
    if count == 0:
        raise ImageError("it shows no ink")
    sizes = np.bincount(marks.ravel())[1:]
    boxes = np.array(
        [[(s.start, s.stop) for s in box] for box in scipy.ndimage.find_objects(marks)]
    )
    starts, stops, large = boxes[..., 0], boxes[..., 1], sizes >= sizes.max() / 10
    start, stop = starts[large].min(axis=0), stops[large].max(axis=0)
    near = np.maximum(start - stops, starts - stop).max(axis=1) < (stop - start).max() / 2
    dust = sizes < 0.4 * _pen(marks > 0) ** 2
    kept = np.r_[False, large | (near & ~dust)][marks]
    kept = scipy.ndimage.binary_dilation(kept)  # with their soft edges
    (box,) = scipy.ndimage.find_objects(kept.astype(np.int8))
    return (ink * kept)[box]


def _on_page(ink: np.ndarray) -> np.ndarray:
    """Centre the character on a page like Omniglot's, with strokes as thick as its pen's."""
    pen, finer = _pen(ink > 0.3), 3  # a finer page lets the width change by part of a pixel
    span = max(ink.shape) - pen - 2  # between the middles of the outermost strokes
    zoom = finer * SPAN / max(span, 0.75 * max(ink.shape))
    width, height = (max(1, round(zoom * side)) for side in reversed(ink.shape))
    page = Image.new("F", (finer * PAGE, finer * PAGE))
    scaled = Image.fromarray(ink.astype(np.float32)).resize((width, height))
    page.paste(scaled, ((page.width - width) // 2, (page.height - height) // 2))
    strokes = np.asarray(page) > min(0.5, pen * zoom / 5)  # shrinking fades a fine line
    reach = (finer * PEN - _pen(strokes)) / 2
    if reach > 0:
        return scipy.ndimage.distance_transform_edt(~strokes) <= reach
    depth = scipy.ndimage.distance_transform_edt(strokes)
    excess = scipy.ndimage.maximum_filter(depth, finer * PEN) - (finer * PEN + 1) / 2
    return depth > excess.clip(min=0)


def _pen(strokes: np.ndarray) -> float:
    """Return the strokes' width: twice their area, divided by the length of their outline."""
    padded = np.pad(strokes, 1)
    edges = np.diff(padded, axis=0).sum() + np.diff(padded, axis=1).sum()
    return 2 * strokes.sum() / max(edges * math.pi / 4, 1)  # a staircase is longer than its slope
