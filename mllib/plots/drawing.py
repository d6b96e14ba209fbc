"""Draw a scene's panels and galleries with matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from .marks import Bars, Line, Mark, Points, Regions, Segments
from .panels import Gallery, Panel
from .style import (
    RED,
    WIDTH,
    colour,
    heading,
    literal,
    new_figure,
    on_a_phone,
    page_width,
    with_phone_layout,
)

_LEGEND_SHAPES: dict[str, dict[str, Any]] = {
    "dot": {"marker": "o", "linestyle": ""},
    "ring": {"marker": "o", "linestyle": "", "markerfacecolor": "none"},
    "line": {"linestyle": "-"},
    "dashed": {"linestyle": "--"},
}


@with_phone_layout
def draw(panels: Sequence[Panel], galleries: Sequence[Gallery], title: str) -> Figure:
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    each = 2.7 if columns == 3 else 3.3
    if on_a_phone():
        columns, each = (2, 1.9) if len(panels) > 3 else (1, 2.8 if len(panels) == 1 else 2.4)
        galleries = [_with_room_for_captions(gallery) for gallery in galleries]
    rows = math.ceil(len(panels) / max(columns, 1))
    heights = [rows * each + 0.2 + 0.2 * max(1, _legend_shape(panels)[0])] if panels else []
    heights += [_gallery_height(gallery) for gallery in galleries]
    width = 5.5 if columns == 1 and not galleries else WIDTH
    figure = new_figure(sum(heights) + 0.25 * len(heading(title).splitlines()), width)
    parts: list[FigureBase] = [figure]
    if len(heights) > 1:
        parts = list(figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights).flat)
    if panels:
        part = parts.pop(0)
        for place, panel in enumerate(panels, start=1):
            _panel(part.add_subplot(rows, columns, place), panel, 1 / columns)
        _legend(part, panels)
    for part, gallery in zip(parts, galleries, strict=True):
        _gallery(part.add_subplot(), gallery)
    if title:
        figure.suptitle(heading(title), fontsize=10.5)
    return figure


def _entries(panels: Sequence[Panel]) -> list[tuple[str, int, str]]:
    return list(dict.fromkeys(entry for panel in panels for entry in panel.legend()))


def _legend_shape(panels: Sequence[Panel]) -> tuple[int, int]:
    """Return the rows and columns of the legend."""
    lengths = [len(name) + 6 for name, _, _ in _entries(panels)] or [1]
    line = 46 if on_a_phone() else 95 if len(panels) > 1 else 68
    rows = math.ceil(len(lengths) / max(line // max(lengths), 1))
    return rows, math.ceil(len(lengths) / rows)


def _legend(part: FigureBase, panels: Sequence[Panel]) -> None:
    if entries := _entries(panels):
        handles = [Line2D([], [], color=colour(c), **_LEGEND_SHAPES[s]) for _, c, s in entries]
        names, (_, columns) = [literal(name) for name, _, _ in entries], _legend_shape(panels)
        spacing = {"columnspacing": 1.0, "handletextpad": 0.4, "handlelength": 1.6}
        part.legend(handles, names, loc="outside lower center", ncols=columns, **spacing)


def _panel(axes: Axes, panel: Panel, share: float) -> None:
    for depth, mark in enumerate(panel.marks):
        _mark(axes, mark, 1 + depth / len(panel.marks))
    xlim, ylim = panel.limits()
    counted = all(isinstance(m, Line) and (m.xy[:, 0] % 1 == 0).all() for m in panel.marks)
    if counted and xlim[1] - xlim[0] < 10:  # no ticks at half a step
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlim=xlim, ylim=ylim, aspect="equal" if panel.equal else "auto")
    axes.set_title(heading(panel.title, 0.85 * share))
    axes.set(xlabel=literal(panel.xlabel), ylabel=literal(panel.ylabel))


def _mark(axes: Axes, mark: Mark, depth: float) -> None:
    (x, y), options = mark.xy.T, mark.options
    colours = [colour(index) for index in mark.colours]
    if isinstance(mark, Points):
        face, edge = ("none", colours) if options["ring"] else (colours, "none")
        size, alpha = (0.8 * options["size"]) ** 2, 0.75 if len(x) > 100 else 1
        axes.scatter(x, y, size, facecolors=face, edgecolors=edge, alpha=alpha, lw=2, zorder=depth)
        for name, place in zip(options["names"], mark.xy, strict=False):
            axes.annotate(literal(name), place, xytext=(5, 5), textcoords="offset points")
    elif isinstance(mark, Line):
        axes.plot(x, y, "--" if options["dashed"] else "-", color=colours[0], zorder=depth)
    elif isinstance(mark, Segments) and options["arrows"]:
        style = {"arrowstyle": "-|>", "color": colours[0], "shrinkA": 0, "shrinkB": 0, "lw": 1.5}
        for start, end in mark.xy.reshape(-1, 2, 2):
            axes.annotate("", end, xytext=start, arrowprops=style)
    elif isinstance(mark, Segments):
        lines = list(mark.xy.reshape(-1, 2, 2))
        axes.add_collection(LineCollection(lines, colors=colours, alpha=0.6, lw=1.2, zorder=depth))
    elif isinstance(mark, Bars):
        axes.bar(x, y, color=colours, zorder=depth)
        axes.set_xticks(x[: len(options["names"])], [literal(name) for name in options["names"]])
    elif isinstance(mark, Regions):
        axes.imshow(mark.pixels, extent=(*x, *y), interpolation="bilinear", zorder=depth)


def _with_room_for_captions(gallery: Gallery) -> Gallery:
    """Halve the columns until a phone has room for each image, and for the words under it."""
    longest = max((len(x) for _, text, _ in gallery.tiles() for x in text.split("\n")), default=0)
    columns = gallery.columns
    while columns > 10 or (columns > 2 and columns * longest > 50):
        columns = math.ceil(columns / 2)
    return replace(gallery, columns=columns)


def _tile_inches(gallery: Gallery) -> float:
    return min(page_width() / gallery.columns, 1.3 if gallery.columns < 5 else 1.0)


def _gallery_height(gallery: Gallery) -> float:
    rows = math.ceil(len(gallery.images) / gallery.columns)
    height, width = np.shape(gallery.images)[-2:] if rows else (1, 1)
    tile = _tile_inches(gallery) * min(1, 0.1 + height / width) + _caption_inches(gallery)
    return rows * tile + 0.1 + 0.22 * len(heading(gallery.title).splitlines())


def _caption_inches(gallery: Gallery) -> float:
    lines = max((len(text.splitlines()) for _, text, _ in gallery.tiles()), default=0)
    return 0.04 + 0.16 * lines if lines else 0


def _gallery(axes: Axes, gallery: Gallery) -> None:
    """Paste the images on one sheet: a hundred images cost no more to draw than one."""
    tiles = gallery.tiles()
    axes.set_title(heading(gallery.title))
    axes.set_axis_off()
    if not tiles:
        return
    height, width = tiles[0][0].shape[:2]
    gap = max(width // 9, 2)
    caption = round(_caption_inches(gallery) * (width + gap) / _tile_inches(gallery))
    across, down = width + gap, height + gap + caption
    rows, columns = math.ceil(len(tiles) / gallery.columns), min(gallery.columns, len(tiles))
    sheet = np.full((rows * down + gap, columns * across + gap, 3), 255, dtype=np.uint8)
    for index, (pixels, text, wrong) in enumerate(tiles):
        top, left = gap + index // columns * down, gap + index % columns * across
        sheet[top : top + height, left : left + width] = np.atleast_3d(pixels)
        edge, thickness = (colour(RED), 2.0) if wrong else ("#cccccc", 0.6)
        corner = left - 0.5, top - 0.5
        axes.add_artist(Rectangle(corner, width, height, fill=False, ec=edge, lw=thickness))
        if text:
            place = left + width / 2, top + height + gap / 2
            axes.text(*place, literal(text), ha="center", va="top", fontsize=9)
    axes.imshow(sheet, interpolation="nearest")
