"""Sliders over a Python function, which keep working on a page with no kernel."""

import hashlib
import html
import itertools
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import anywidget
import ipywidgets
import traitlets
from tqdm.auto import tqdm

from ..plots import Scene
from ..plots.panels import as_text
from . import assets
from .packing import data_uri, pack

MOST_FRAMES = 2000


@dataclass
class Slider:
    """One control of an explorer.

    Args:
        label: The name that the reader sees.
        values: The numbers or words that it steps through.
        start: The value shown first. By default, the first.
        live: With a kernel, let the reader type in other numbers. If all the values are
            integers, those must be whole numbers.
    """

    label: str
    values: Any
    start: Any = None
    live: bool = True

    def __post_init__(self) -> None:
        values = list(itertools.islice(self.values, MOST_FRAMES + 1))
        self.values = [value.item() if hasattr(value, "item") else value for value in values]
        if not self.values:
            raise ValueError(f"the slider {self.label!r} has no values")
        self.start = self.values[0] if self.start is None else self.start
        if self.start not in self.values:
            self.start = self._rounded_start()
        self.live &= all(isinstance(x, Real) and not isinstance(x, bool) for x in self.values)

    def accepted(self, typed: float) -> float:
        """Return a number that the reader typed, as the kind that this slider steps through."""
        if not math.isfinite(typed):
            raise ValueError("it must be a finite number")
        if not all(isinstance(value, int) for value in self.values):
            return typed
        if typed % 1:
            raise ValueError("it must be a whole number")
        return int(typed)

    def _rounded_start(self) -> float:
        """Find the value that was meant: in float32, 0.3 is 0.30000001."""
        for value in self.values:
            numbers = isinstance(value, float) and isinstance(self.start, Real)
            if numbers and math.isclose(value, self.start, rel_tol=1e-6, abs_tol=1e-9):
                return value
        raise ValueError(f"start is {self.start!r}, which is not a value of {self.label!r}")


class _View(anywidget.AnyWidget):
    _esm = assets.read("draw.js", "explorer.js")
    _css = assets.read("style.css")
    content = traitlets.Unicode().tag(sync=True)


class Explorer:
    """Call ``function`` for every combination of the sliders' values, and show the scenes.

    The browser gets the finished scenes, so the sliders need no kernel. With one, each numeric
    slider also has a box that takes any value and computes the scenes that it adds. Put
    ``functools.cache`` on a slow step, such as training, that several scenes share.

    Args:
        function: Takes one keyword for each slider, and returns a ``plots.Scene``.
        title: The heading.
        **sliders: A ``Slider``, or just its values. At most 2,000 combinations in all.
    """

    def __init__(
        self, function: Callable[..., Scene], title: str = "", /, **sliders: Slider | Iterable[Any]
    ) -> None:
        self.function, self.title = function, title
        self.scenes: dict[tuple[Any, ...], Scene] = {}
        self.view = _View()
        self._show({n: s if isinstance(s, Slider) else Slider(n, s) for n, s in sliders.items()})
        self.status, self._progress = ipywidgets.Label(), ipywidgets.Output()
        self.boxes = {name: self._box(name) for name, s in self.sliders.items() if s.live}
        self.widget = ipywidgets.VBox(
            [self.view, *self.boxes.values(), self.status, self._progress]
        )

    def add(self, name: str, value: float) -> None:
        """Give the slider ``name`` one more value, compute its scenes, and move there."""
        slider = self.sliders[name]
        values = sorted({*slider.values, value})
        self._show(self.sliders | {name: replace(slider, values=values, start=value)}, moved=name)

    def _show(self, sliders: dict[str, Slider], moved: str | None = None) -> None:
        if math.prod(len(slider.values) for slider in sliders.values()) > MOST_FRAMES:
            raise ValueError(f"the sliders have more than {MOST_FRAMES:,} combinations of values")
        grid = list(itertools.product(*(slider.values for slider in sliders.values())))
        for values in tqdm([v for v in grid if v not in self.scenes], unit="scene", leave=False):
            scene = self.function(**dict(zip(sliders, values, strict=True)))
            if not isinstance(scene, Scene):
                raise TypeError(f"the function must return a Scene, not {type(scene).__name__}")
            self.scenes[values] = scene
        controls = [
            {
                "label": slider.label,
                "values": [as_text(value) for value in slider.values],
                "start": slider.values.index(slider.start),
                "moved": name == moved,
            }
            for name, slider in sliders.items()
        ]
        content = {
            "title": self.title,
            "controls": controls,
            **pack([self.scenes[v] for v in grid]),
        }
        self.sliders = sliders
        self.view.content = json.dumps(content, separators=(",", ":"))

    def _box(self, name: str) -> ipywidgets.HBox:
        slider = self.sliders[name]
        field = ipywidgets.FloatText(  # an IntText would swallow the point, and make 15 of 1.5
            slider.start, description=slider.label, style={"description_width": "initial"}
        )
        button = ipywidgets.Button(description="Compute", tooltip=f"Compute this {slider.label}")
        button.on_click(partial(self._compute, name, field))
        return ipywidgets.HBox([field, button], layout={"flex_flow": "row wrap"})

    def _compute(self, name: str, field: Any, button: ipywidgets.Button) -> None:
        wanted = f"{self.sliders[name].label} = {field.value:g}"
        self.status.value, button.disabled = f"Computing {wanted} …", True
        with self._progress:
            try:
                self.add(name, self.sliders[name].accepted(field.value))
                self.status.value = f"Added {wanted} to the slider."
            except (Exception, KeyboardInterrupt) as error:  # a callback's error is otherwise lost
                self.status.value = f"Could not compute {wanted}: {str(error) or 'interrupted'}"
        self._progress.clear_output()
        button.disabled = False

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        settings = "    ".join(f"{s.label}: {as_text(s.start)}" for s in self.sliders.values())
        caption = "\n".join(filter(None, [self.title, settings]))
        scene = self.scenes[tuple(slider.start for slider in self.sliders.values())]
        still = data_uri(scene.png(caption, dpi=80))
        without_kernel = {
            "text/html": _page(self.view.content, still, caption),
            "image/png": still.partition(",")[2],
            "text/plain": f"Explorer({self.title!r})",
        }
        return assets.announce(self.view, self.widget, without_kernel)


def _page(content: str, still: str, caption: str) -> str:
    """Return HTML that runs the widget's own script. Where scripts are barred, the still stays."""
    key = hashlib.sha256(content.encode()).hexdigest()[:12]
    inert = content.replace("<", r"\u003c")  # nobody's text can close the script element
    return (
        f'<div data-explorer="{key}"><img src="{still}" alt="{html.escape(caption)}"></div>\n'
        f"<style>{_View._css}</style>\n"
        f'<script type="module">{_View._esm}\n'
        f"for (const el of document.querySelectorAll('[data-explorer=\"{key}\"]'))\n"
        f"  mount(el)({inert});</script>"
    )
