"""Draw characters of your own, once each, and let an encoder classify the next one."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .. import checks, models
from ..data.strokes import Strokes, as_lines, draw_lines, draw_strokes
from ..evaluation import embed
from ..losses import distances
from ..losses.prototypical import class_means
from ..plots import Gallery, Scene
from .host import Widget, on_tensors

#: Four doodles for a sketchpad to start with, as strokes by name.
DOODLES: dict[str, Strokes] = {
    "star": [[(20, 95), (50, 5), (80, 95), (4, 38), (96, 38), (20, 95)]],
    "house": [[(15, 45), (15, 95), (85, 95), (85, 45), (50, 5), (15, 45), (85, 45)]],
    "fish": [
        [
            *((97, 25), (80, 48), (62, 67), (42, 75), (20, 69), (3, 50)),
            *((20, 31), (42, 25), (62, 33), (80, 52), (97, 75), (97, 25)),
        ]
    ],
    "heart": [
        [
            *((50, 32), (42, 16), (26, 10), (11, 18), (6, 36), (17, 59), (50, 94)),
            *((83, 59), (94, 36), (89, 18), (74, 10), (58, 16), (50, 32)),
        ]
    ],
}


def read(encode: Callable[[Tensor], Tensor], lines: Tensor) -> dict[str, Tensor]:
    """Return the embedding, [1, dim], of a drawing given as ``lines`` [n, 2, 2]."""
    return {"z": encode(draw_lines(lines)[None]).float()}


def compare(distance: str, support: Tensor, member: Tensor, query: Tensor) -> dict[str, Tensor]:
    """Return the distance, [classes], from one ``query`` to the mean of each class's support."""
    return {"distance": distances.named(distance, False)(query, class_means(support, member))[0]}


class Sketchpad(Widget):
    """A drawing pad in front of a nearest-prototype classifier.

    In a notebook the kernel runs the encoder. The book's pages can run ``"omniglot-resnet"``.

    Args:
        encoder: A network trained on ``[n, 1, 28, 28]`` handwriting.
        distance: The distance it was trained with, ``"euclidean"`` or ``"cosine"``.
        temperature: The temperature it was trained with.
        taught: Characters to start with, as strokes by name, such as ``DOODLES``.
    """

    _kind = "sketchpad"

    def __init__(
        self,
        encoder: nn.Module,
        distance: str = "euclidean",
        temperature: float = 1.0,
        taught: Mapping[str, Strokes] | None = None,
    ) -> None:
        checks.choice("distance", distance, distances.DISTANCES)
        checks.positive(temperature=temperature)
        self.encoder, self.distance, self.temperature = encoder, distance, temperature
        self._portable = distance == "euclidean" and _is_the_shipped_resnet(encoder)
        super().__init__(
            {
                "sketchpad-read": on_tensors(partial(read, partial(embed, encoder))),
                "sketchpad-compare": on_tensors(partial(compare, distance)),
                "keep": self._keep,
            }
        )
        self.forget()
        for name, strokes in (taught or {}).items():
            self.teach(name, strokes)

    def teach(self, name: str, strokes: Strokes) -> None:
        """Add a drawing to the class ``name``. A name given again gets one more shot."""
        if not name.strip():
            raise ValueError("give the character a name first")
        self._keep([*self._examples, {"name": name.strip(), "strokes": _listed(strokes)}])

    def classify(self, strokes: Strokes) -> dict[str, float]:
        """Return the probability of each taught class, the likeliest first."""
        names = [example["name"] for example in self._examples]
        classes = list(dict.fromkeys(names))
        if len(classes) < 2:
            raise ValueError("teach at least two characters first")
        z = embed(self.encoder, torch.cat([self._images(), draw_strokes(strokes)[None]]))
        member = torch.tensor([[name == c for name in names] for c in classes])
        D = compare(self.distance, z[:-1], member, z[-1:])["distance"]
        q = (-(D**2 if self.distance == "euclidean" else D) / self.temperature).softmax(dim=0)
        return {classes[k]: q[k].item() for k in D.argsort().tolist()}

    def forget(self) -> None:
        """Remove every taught character."""
        self._keep([])

    def _keep(self, examples: list[dict[str, Any]], edit: str = "") -> None:
        """``edit`` names a change made in the browser, which need not be told of it again."""
        self._examples = examples
        self._publish({"examples": examples, "edit": edit, "portable": self._portable})

    def _images(self) -> Tensor:
        drawn = [draw_strokes(example["strokes"]) for example in self._examples]
        return torch.stack(drawn) if drawn else torch.zeros(0, 1, 28, 28)

    def _still(self) -> tuple[Scene, str]:
        names = [example["name"] for example in self._examples]
        return Scene([Gallery("", self._images(), names, columns=6)]), "The sketchpad's characters"


def _listed(strokes: Strokes) -> list[list[list[float]]]:
    as_lines(strokes)  # refuses what cannot be drawn
    return [[[float(x), float(y)] for x, y in stroke] for stroke in strokes if len(stroke)]


def _is_the_shipped_resnet(encoder: nn.Module) -> bool:
    if type(encoder) is not models.ResNet:
        return False
    shipped: Any = models.pretrained("omniglot-resnet")
    weights = zip(encoder.state_dict().values(), shipped.state_dict().values(), strict=False)
    return encoder.arguments == shipped.arguments and all(a.cpu().equal(b) for a, b in weights)
