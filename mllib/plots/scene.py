"""A picture as plain data, which matplotlib draws on paper and an explorer draws in a browser."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure
from PIL import Image

from .drawing import draw
from .panels import Gallery, Panel, as_text


def as_png(figure: Figure, dpi: int) -> bytes:
    """Use at most 256 colours, which takes a third of the space, unless there are photographs."""
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png", dpi=dpi)
    image = Image.open(full).convert("RGB")
    if image.getcolors(20_000):
        image = image.quantize(method=Image.Quantize.MAXCOVERAGE)
    image.save(small, format="png")
    return small.getvalue()


@dataclass
class Scene:
    """Panels side by side and galleries below them. A notebook shows it when it ends a cell.

    Args:
        panels: ``Panel`` and ``Gallery`` objects.
        readout: Named numbers or words to print with the picture.
    """

    panels: Sequence[Panel | Gallery]
    readout: Mapping[str, object] = field(default_factory=dict)

    def plots(self) -> list[Panel]:
        """Return the panels that have axes."""
        return [panel for panel in self.panels if isinstance(panel, Panel)]

    def galleries(self) -> list[Gallery]:
        """Return the panels that show images."""
        return [panel for panel in self.panels if isinstance(panel, Gallery)]

    def figure(self, title: str = "") -> Figure:
        """Draw the scene with matplotlib."""
        readout = "    ".join(f"{name}: {as_text(value)}" for name, value in self.readout.items())
        heading = "\n".join(filter(None, [title, readout]))
        return draw(self.plots(), self.galleries(), heading)

    def png(self, title: str = "", dpi: int = 110) -> bytes:
        """Return the scene as a PNG file."""
        return as_png(self.figure(title), dpi)

    def _repr_png_(self) -> bytes:
        return self.png()

    def __repr__(self) -> str:
        return f"Scene({'; '.join(panel.title for panel in self.panels)})"
