"""Sliders over a Python function, which keep working on a page with no kernel."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from ..plots import Scene
from ..plots.panels import as_text
from ..progress import progress
from .host import Widget
from .packing import pack

MOST_FRAMES = 2000


@dataclass
class Slider:
    """One control of an explorer.

    Args:
        label: The name that the reader sees.
        values: The numbers that it steps through, or words, which get a button each.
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
        self.live &= self.numeric

    @property
    def numeric(self) -> bool:
        return all(isinstance(x, Real) and not isinstance(x, bool) for x in self.values)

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


class Explorer(Widget):
    """Call ``function`` for every combination of the sliders' values, and show the scenes.

    The browser gets the finished scenes, so the sliders need no kernel. With one, each numeric
    slider also has a box that takes any value and computes the scenes that it adds. Put
    ``functools.cache`` on a slow step, such as training, that several scenes share.

    Args:
        function: Takes one keyword for each slider, and returns a ``plots.Scene``.
        title: The heading.
        **sliders: A ``Slider``, or just its values. At most 2,000 combinations in all.
    """

    _kind = "explorer"

    def __init__(
        self, function: Callable[..., Scene], title: str = "", /, **sliders: Slider | Iterable[Any]
    ) -> None:
        super().__init__({"add": self._add_typed})
        self.function, self.title = function, title
        self.scenes: dict[tuple[Any, ...], Scene] = {}
        self._given: list[Scene] = []  # these set the axes, which no typed value should stretch
        self._show({n: s if isinstance(s, Slider) else Slider(n, s) for n, s in sliders.items()})

    def add(self, name: str, value: float) -> None:
        """Give the slider ``name`` one more value, compute its scenes, and move there."""
        slider = self.sliders[name]
        values = sorted({*slider.values, value})
        self._show(self.sliders | {name: replace(slider, values=values, start=value)}, moved=name)

    def _add_typed(self, name: str, value: float) -> None:
        self.add(name, self.sliders[name].accepted(value))

    def _show(self, sliders: dict[str, Slider], moved: str | None = None) -> None:
        if math.prod(len(slider.values) for slider in sliders.values()) > MOST_FRAMES:
            raise ValueError(f"the sliders have more than {MOST_FRAMES:,} combinations of values")
        grid = list(itertools.product(*(slider.values for slider in sliders.values())))
        self._compute(list(sliders), [values for values in grid if values not in self.scenes])
        scenes = [self.scenes[values] for values in grid]
        self._given = self._given or scenes
        controls = [
            {
                "name": name,
                "label": slider.label,
                "values": [as_text(value) for value in slider.values],
                "start": slider.values.index(slider.start),
                "numeric": slider.numeric,
                "live": slider.live,
                "moved": name == moved,
            }
            for name, slider in sliders.items()
        ]
        frames, self.sliders = pack(scenes, self._given), sliders
        self._publish({"title": self.title, "controls": controls, **frames})

    def _compute(self, names: list[str], grid: list[tuple[Any, ...]]) -> None:
        with progress(len(grid), "scene") as bar:
            for values in grid:
                scene = self.function(**dict(zip(names, values, strict=True)))
                if not isinstance(scene, Scene):
                    raise TypeError(f"the function must return a Scene, not {type(scene).__name__}")
                self.scenes[values] = scene
                bar.update()

    def _still(self) -> tuple[Scene, str]:
        settings = "    ".join(f"{s.label}: {as_text(s.start)}" for s in self.sliders.values())
        scene = self.scenes[tuple(slider.start for slider in self.sliders.values())]
        return scene, "\n".join(filter(None, [self.title, settings]))
