"""Find a character in a photograph that also shows rulings, hard shadows or the table.

One pen draws a character, in strokes that are thin and stay inside the picture. So whatever is
broad counts as paper, lines that cross the page are rubbed out, and the longest stroke that is left
shows us the pen. Marks that are unlike it are dropped.
"""

import math

import numpy as np
import scipy

from .marks import FAINTEST, INK, Marks, pen, pen_contrast
from .pictures import ImageError
from .rulings import in_a_family, rubbed_out, straight_lines

SIDE = 800  # we look at no more pixels than this along a side
BROAD, SMALLEST = 1 / 12, 1 / 30  # of the longer side: no stroke is so wide, or character so small


def _is_cluttered(ink: np.ndarray) -> bool:
    """Say whether the ink comes near the edge of the picture, or is too broad to be strokes."""
    strokes, side = ink > INK, max(ink.shape)
    if side < 10 / BROAD or not strokes.any():
        return side >= 10 / BROAD
    marks = Marks.of(2 * ink)  # fainter things than ink count too
    solid = marks.sizes > marks.sizes.max() / 50
    return bool((marks.touching(side // 16) & solid).any() or pen(strokes) > BROAD * side)


def uncluttered(ink: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Return the character alone, given all that differs from the picture's usual colour."""
    if not _is_cluttered(ink):
        return ink
    if (found := _character_in(colours)) is not None:
        return found
    strokes = ink > 0.5
    if strokes.any():  # then it is cropped close around a character, or shows none
        (box,) = scipy.ndimage.find_objects(strokes.astype(np.int8))
        middle = strokes[tuple(slice(n // 5, -n // 5) for n in strokes.shape)]
        aside = not middle.any() and strokes[box].size < 0.7 * strokes.size
        if (aside and Marks.of(ink).touching().all()) or pen(strokes) > max(strokes.shape) / 4:
            raise ImageError("it shows no ink, but only the edge of a table, a sheet or a shadow")
    return ink


def _character_in(colours: np.ndarray) -> np.ndarray | None:
    """Return the character's ink alone, or ``None`` if the picture is cropped close around it."""
    step = math.ceil(max(colours.shape) / SIDE)
    colours = scipy.ndimage.uniform_filter(colours, (step + 1, step + 1, 1))[::step, ::step]
    contrast = _thin_marks(colours)
    least = max(FAINTEST, 6 * np.median(contrast))
    lines = straight_lines(contrast > least)
    rest = rubbed_out(contrast, lines)
    ink = _by_one_pen(rest, least)
    ruled = in_a_family(lines).any()  # no character has so many lines of its own
    if ink is None and ruled:
        raise ImageError("it shows ruled lines, but no ink that we can tell from them")
    if ink is None or (not ruled and _goes_on(colours, ink > 0.5)):
        return None
    return ink


def _by_one_pen(contrast: np.ndarray, least: float) -> np.ndarray | None:
    """Return the marks that are clear of the edge, and like the largest of them."""
    marked = contrast > least
    faint, inks = Marks.of(marked * 1.0), []
    # The table's edge may be darker than the pen, or the character joined to it by a faint line.
    for shown in (marked, faint.where(~faint.touching())):
        if shown.any():
            inks.append(_like_the_largest(contrast / pen_contrast(contrast, shown)))
    found = [x for x in inks if x is not None and np.median(contrast[x > 0.6]) > 2 * least]
    return max(found, key=lambda ink: (contrast[ink > 0] ** 2).sum(), default=None)


def _like_the_largest(ink: np.ndarray) -> np.ndarray | None:
    ink = ink * scipy.ndimage.maximum_filter(ink > 0.6, 3)  # without what is left of a faint line
    marks = Marks.of(ink)
    weights = marks.sizes * marks.darkness * ~marks.touching()
    main = weights.argmax()
    if not weights[main] or marks.sizes[main] < 2 * marks.widths[main] ** 2:
        return None
    extent = (marks.stops - marks.starts)[main].max() / max(ink.shape)
    if marks.darkness[main] > 1.6 or extent < SMALLEST:  # the scale was another pen's, or grain's
        return None
    darkness, width = marks.darkness / marks.darkness[main], marks.widths / marks.widths[main]
    return ink * marks.where((weights > 0) & (darkness > 0.7) & (width > 0.45) & (width < 2.5))


def _goes_on(colours: np.ndarray, strokes: np.ndarray) -> bool:
    """Say whether the pen's colour carries on into what we took for clutter."""
    width, colour = pen(strokes), np.median(colours[strokes], axis=0)
    gaps = np.linalg.norm(colours - colour, axis=2)
    beside = scipy.ndimage.maximum_filter(strokes, 7)
    same = gaps < np.median(gaps[scipy.ndimage.maximum_filter(beside, 5) & ~beside]) / 4
    lost = scipy.ndimage.grey_opening(same, round(width / 2) + 1) & ~beside
    if lost.sum() < width**2 / 2:
        return False
    if (lost & scipy.ndimage.maximum_filter(strokes, round(5 * width) + 9)).any():
        return True
    sides = (lost[:3], lost[-3:], lost[:, :3], lost[:, -3:])
    return all(side.any() for side in sides) and pen(lost) < 1.5 * width


def _thin_marks(colours: np.ndarray) -> np.ndarray:
    """Return how far each pixel is from the paper, which follows even the sharpest shadow."""
    width = 2 * round(BROAD * max(colours.shape) / 2) + 1
    depths = []
    for x in colours.transpose(2, 0, 1):
        sample = x[:: width // 8 + 1, :: width // 8 + 1]
        x = x if _darker(sample) >= _darker(255 - sample) else 255 - x  # now the ink is dark
        paper = scipy.ndimage.grey_closing(x, width)
        depth = (paper - x) * 300 / (paper + 45)  # a shadow dims the ink with the paper
        depths.append((depth - np.median(depth)).clip(min=0))
    return np.linalg.norm(depths, axis=0)


def _darker(x: np.ndarray) -> float:
    """Measure how much of ``x`` is both thin and darker than most of what is around it."""
    paper = np.minimum(scipy.ndimage.grey_closing(x, 9), scipy.ndimage.median_filter(x, 15))
    return float(((paper - x).clip(min=0) ** 3).sum())
