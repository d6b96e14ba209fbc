"""Draw characters of your own, once each, and let an encoder classify the next one."""

from collections.abc import Sequence
from typing import Any

import anywidget
import torch
import traitlets
from torch import Tensor, nn

from ..data import draw_strokes
from ..evaluation import embed
from ..losses import prototype_logits
from ..plots import Gallery, Scene
from . import assets
from .packing import pack

Strokes = Sequence[Sequence[Sequence[float]]]


class _View(anywidget.AnyWidget):
    _esm = assets.read("draw.js", "sketchpad.js")
    _css = assets.read("style.css")
    content = traitlets.Dict().tag(sync=True)


class Sketchpad:
    """A drawing pad in front of a nearest-prototype classifier. It needs a running kernel.

    Args:
        encoder: A network trained on ``[n, 1, 28, 28]`` handwriting.
        distance: The distance it was trained with, ``"euclidean"`` or ``"cosine"``.
        temperature: The temperature it was trained with.
    """

    def __init__(
        self, encoder: nn.Module, distance: str = "euclidean", temperature: float = 1.0
    ) -> None:
        self.encoder, self.distance, self.temperature = encoder, distance, temperature
        self.view = _View()
        self.view.on_msg(self._receive)
        self.forget()

    def teach(self, name: str, strokes: Strokes) -> None:
        """Add a drawing to the class ``name``. A name given again gets one more shot."""
        name = name.strip()
        if not name:
            raise ValueError("give the character a name first")
        self._images.append(draw_strokes(strokes))
        self._names.append(name)
        self._show(f"Learned “{name}”. Teach another character, or draw one to classify.")

    def classify(self, strokes: Strokes) -> dict[str, float]:
        """Return the probability of each taught class, the likeliest first."""
        classes = list(dict.fromkeys(self._names))
        if len(classes) < 2:
            raise ValueError("teach at least two characters first")
        image = draw_strokes(strokes)
        z = embed(self.encoder, torch.stack([*self._images, image]))
        labels = torch.tensor([classes.index(name) for name in self._names])
        logits = prototype_logits(z[:-1], labels, z[-1:], self.distance, self.temperature)
        q = logits[0].softmax(dim=0)
        ranked = {classes[k]: q[k].item() for k in q.argsort(descending=True).tolist()}
        likeliest = [f"“{name}” {chance:.0%}" for name, chance in list(ranked.items())[:3]]
        self._show(f"Best match: {', then '.join(likeliest)}", image)
        return ranked

    def forget(self) -> None:
        """Remove every taught character."""
        self._images: list[Tensor] = []
        self._names: list[str] = []
        self._show("Draw a character, name it, and press Teach.")

    def _show(self, message: str, asked: Tensor | None = None) -> None:
        galleries = []
        if self._images:
            galleries.append(Gallery("Taught", torch.stack(self._images), self._names))
        if asked is not None:
            galleries.append(Gallery("As the network sees your drawing", asked[None]))
        self.view.content = {
            "message": message,
            "taught": len(self._names),
            **pack([Scene(galleries)]),
        }

    def _receive(self, _: object, request: dict[str, Any], buffers: object) -> None:
        try:
            if request["action"] == "teach":
                self.teach(request["name"], request["strokes"])
            elif request["action"] == "classify":
                self.classify(request["strokes"])
            else:
                self.forget()
        except Exception as error:  # a callback's error is otherwise lost
            self._show(f"Not done: {error}.")

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        note = "The sketchpad appears here when you run this chapter in Colab or JupyterLab."
        without_kernel = {"text/html": f"<p><em>{note}</em></p>", "text/plain": note}
        return assets.announce(self.view, self.view, without_kernel)
