"""Turn scenes into the JSON that ``draw.js`` draws. Whatever repeats is stored once, in a pool."""

import base64
import io
import json
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from PIL import Image

from ..plots import PALETTE, Gallery, Panel, Points, Regions, Scene
from ..plots.marks import Mark
from ..plots.panels import as_text

STEPS = 1000  # positions travel as whole thousandths of a panel's side
OUTSIZED = 4  # a frame this many times as large as most gets axes of its own


@lru_cache(maxsize=4096)
def _image(content: bytes, shape: tuple[int, ...]) -> str:
    file, kind = io.BytesIO(), "webp" if shape[2:] == (3,) else "png"  # a photo is large as a PNG
    Image.fromarray(np.frombuffer(content, np.uint8).reshape(shape)).save(file, format=kind)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def pack(scenes: Sequence[Scene], usual: Sequence[Scene]) -> dict[str, Any]:
    """Return the frames of ``scenes``. Each panel keeps the axes that suit the ``usual`` ones."""
    if len({len(scene.plots()) for scene in scenes}) > 1:
        raise ValueError("every scene of an explorer must have the same number of panels")
    shared = [_room(panels) for panels in zip(*(scene.plots() for scene in usual), strict=True)]
    pool = _Pool()
    frames = [
        {
            "panels": [pool.panel(*pair) for pair in zip(scene.plots(), shared, strict=True)],
            "galleries": [pool.gallery(gallery) for gallery in scene.galleries()],
            "readout": [[str(name), as_text(value)] for name, value in scene.readout.items()],
        }
        for scene in scenes
    ]
    return {"palette": PALETTE, "pool": pool.items, "frames": frames}


def _room(panels: Sequence[Panel]) -> Panel:
    """Return a panel that reaches as far as all of these do, but for any that is outsized."""
    sizes = np.array([np.ptp(p.reach(), axis=0) if len(p.reach()) else (0, 0) for p in panels])
    most = np.quantile(sizes, 0.75, axis=0, method="lower")
    fits = ((sizes <= OUTSIZED * most) | (most == 0)).all(axis=1)
    xy = np.concatenate([panel.reach() for panel, kept in zip(panels, fits, strict=True) if kept])
    return Panel("", [Points([xy.min(axis=0), xy.max(axis=0)] if len(xy) else [])])


@lru_cache(maxsize=256)
def _ticks(low: float, high: float) -> list[tuple[int, str]]:
    values = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    digits = max(0, -math.floor(math.log10(values[1] - values[0]) + 1e-9))
    places = [round(STEPS * (value - low) / (high - low)) for value in values]
    ticks = zip(places, values, strict=True)
    return [(place, f"{round(v, digits) + 0:g}") for place, v in ticks if 0 <= place <= STEPS]


class _Pool:
    def __init__(self) -> None:
        self.items: list[Any] = []
        self._places: dict[str, int] = {}

    def add(self, item: Any) -> int:
        place = self._places.setdefault(json.dumps(item), len(self.items))
        if place == len(self.items):
            self.items.append(item)
        return place

    def image(self, pixels: np.ndarray) -> int:
        return self.add(_image(pixels.tobytes(), pixels.shape))

    def panel(self, panel: Panel, room: Panel) -> dict[str, Any]:
        xlim, ylim = panel.limits([room])
        low, span = np.array([xlim[0], ylim[0]]), np.array([xlim[1] - xlim[0], ylim[1] - ylim[0]])
        axes = {
            "labels": [panel.xlabel, panel.ylabel],
            "ticks": [_ticks(*map(float, xlim)), _ticks(*map(float, ylim))],
            "aspect": float(span[1] / span[0]) if panel.equal else None,
            "zero": round(-STEPS * low[1] / span[1]),
            "legend": panel.legend(),
        }
        marks = [self.mark(mark, STEPS * (mark.xy - low) / span) for mark in panel.marks]
        return {"title": panel.title, "axes": self.add(axes), "marks": marks}

    def mark(self, mark: Mark, xy: np.ndarray) -> list[int]:
        look = {"kind": type(mark).__name__, "colours": mark.colours.tolist(), **mark.options}
        if isinstance(mark, Regions):
            look["image"] = self.image(mark.pixels)
        return [self.add(look), self.add(xy.round().astype(int).ravel().tolist())]

    def gallery(self, gallery: Gallery) -> int:
        tiles = [[self.image(pixels), text, wrong] for pixels, text, wrong in gallery.tiles()]
        return self.add({"title": gallery.title, "columns": gallery.columns, "tiles": tiles})
