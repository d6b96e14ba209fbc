"""Measure the marks on a page, and pick out those that make up the character."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.ndimage only when it is first used

from .pictures import ImageError

FAINTEST = 12  # the least distance between the colours of ink and paper, each from 0 to 255
INK = 0.3  # a pixel with this share of the pen's contrast is inked


def as_ink(contrast: np.ndarray) -> np.ndarray:
    """Turn distances from the paper's colour into shares of the pen's, with plain paper at 0."""
    grain = 3 * np.median(contrast) + 0.5
    contrast = (contrast - grain).clip(min=0)
    least = max(FAINTEST, 2 * grain)
    if contrast.max() < least:
        return np.zeros_like(contrast)
    return contrast / pen_contrast(contrast, contrast >= least)


def pen_contrast(contrast: np.ndarray, marked: np.ndarray) -> float:
    """Take it from the mark with the most outline. A speck may be darker, but it is short."""
    numbers, _ = scipy.ndimage.label(marked, structure=np.ones((3, 3)))
    steps = scipy.ndimage.morphological_gradient(contrast, 3, mode="constant")[marked]
    own = numbers[marked] == np.bincount(numbers[marked], steps).argmax()
    values = contrast[marked][own]
    usual = np.quantile(values, 0.9, weights=steps[own] * values + 1e-6, method="inverted_cdf")
    return float(np.quantile(values[values > usual / 2], 0.9))


def pen(strokes: np.ndarray) -> float:
    """Return the strokes' width: twice their area, divided by the length of their outline."""
    padded = np.pad(strokes, 1)
    edges = np.diff(padded, axis=0).sum() + np.diff(padded, axis=1).sum()
    return 2 * strokes.sum() / max(edges * math.pi / 4, 1)  # a staircase is longer than its slope


class Marks(NamedTuple):
    """The connected patches of ink. Each array but the first has one entry for each."""

    map: np.ndarray  # [height, width]: 0 for paper, and else the mark's number, from 1
    sizes: np.ndarray
    starts: np.ndarray  # [marks, 2], the top left corner
    stops: np.ndarray
    darkness: np.ndarray  # in shares of the pen's contrast
    widths: np.ndarray

    @classmethod
    def of(cls, ink: np.ndarray) -> "Marks":
        numbers, count = scipy.ndimage.label(ink > INK, structure=np.ones((3, 3)))
        boxes = [[(s.start, s.stop) for s in box] for box in scipy.ndimage.find_objects(numbers)]
        corners = np.array(boxes, dtype=int).reshape(count, 2, 2)
        inked = numbers > 0
        rims = inked & ~scipy.ndimage.binary_erosion(inked)
        sums = (
            np.bincount(numbers[inked], x, count + 1)[1:] for x in (None, ink[inked], rims[inked])
        )
        sizes, totals, outlines = sums
        return cls(
            numbers, sizes, corners[..., 0], corners[..., 1], totals / sizes, 2 * sizes / outlines
        )

    def where(self, chosen: np.ndarray) -> np.ndarray:
        """Return ``[height, width]``, true on the chosen marks."""
        return np.r_[False, chosen][self.map]

    def touching(self, margin: int = 0) -> np.ndarray:
        """Say which come within ``margin`` of the picture's edge."""
        room = np.minimum(self.starts, self.map.shape - self.stops)
        return room.min(axis=1) <= margin


def cropped(ink: np.ndarray) -> np.ndarray:
    """Cut out the character, without specks: marks that are small, and far off or not the pen's."""
    marks = Marks.of(ink)
    if not len(marks.sizes):
        raise ImageError("it shows no ink")
    blot = (marks.darkness > 1.6) & (marks.sizes < marks.sizes.max())
    large = (marks.sizes >= marks.sizes.max() / 10) & ~blot
    start, stop = marks.starts[large].min(axis=0), marks.stops[large].max(axis=0)
    gaps = np.maximum(start - marks.stops, marks.starts - stop).max(axis=1)
    dust = (marks.sizes < 0.4 * pen(marks.where(large)) ** 2) | blot
    kept = marks.where(large | ((gaps < (stop - start).max() / 2) & ~dust))
    kept = scipy.ndimage.binary_dilation(kept)  # with their soft edges
    (box,) = scipy.ndimage.find_objects(kept.astype(np.int8))
    return (ink.clip(max=1) * kept)[box]
