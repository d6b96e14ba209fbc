"""Drag labelled points, and see which way a loss pushes each of them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import checks, losses
from ..plots import INK, PALETTE, Panel, Points, Scene, Segments
from ..sphere import unit
from .host import Widget, on_tensors, packed

MOST_POINTS = 40
LONGEST_ARROW, LONGEST_STEP = 0.6, 0.02


class Field(NamedTuple):
    """A loss, as a force field shows it."""

    variants: Mapping[str, Callable[..., Tensor]]  # each of (z, labels, setting)
    choice: str  # what the variants are called
    setting: str
    span: tuple[float, float, float]  # the least, the usual and the greatest setting
    gain: float  # the length of the arrow for a force of 1


FIELDS = {
    "pair": Field({"pair": losses.contrastive_loss}, "", "margin m", (0.05, 1.0, 2.5), 6),
    "triplet": Field(
        {how: partial(losses.triplet_loss, mining=how) for how in ("all", "semihard", "hard")},
        *("mining", "margin m", (0.05, 0.5, 2.0), 1.2),
    ),
    "supcon": Field(
        {form: partial(losses.supcon_loss, variant=form) for form in ("out", "in")},
        *("form", "temperature τ", (0.02, 0.5, 2.0), 1.5),
    ),
}


def forces(
    loss: str, variant: str, z: Tensor, labels: Tensor, setting: Tensor
) -> dict[str, Tensor]:
    """Return all that the picture needs, for points ``z`` [n, 2] and their ``labels`` [n]."""
    field, labels = FIELDS[loss], labels.long()
    placed = unit if loss == "supcon" else torch.clone  # SupCon sees only directions
    z = placed(z)
    gradient, value = torch.func.grad_and_value(field.variants[variant])(z, labels, setting)
    strongest = gradient.square().sum(dim=1).max().sqrt()

    def downhill(rate: float | Tensor, limit: float) -> Tensor:
        return z - rate * gradient / (rate * strongest / limit).clamp(min=1)

    rate = 0.2 * (setting if loss == "supcon" else field.gain / 2)  # a cold softmax is stiff
    return {
        "value": value,
        "gradient": gradient,
        "strongest": strongest,
        "points": z,
        "tips": downhill(field.gain, LONGEST_ARROW),
        "next": placed(downhill(rate, LONGEST_STEP)),
        "rings": _rings(loss, z, labels, setting),
    }


def _rings(loss: str, z: Tensor, labels: Tensor, setting: Tensor) -> Tensor:
    """Return [n, 2]: how far each point's farthest positive is, and where its push ends."""
    if loss != "triplet":
        return torch.zeros_like(z) + setting * torch.arange(2) * (loss == "pair")
    farthest = (losses.squared_euclidean(z, z) * (labels[:, None] == labels)).amax(dim=1)
    return torch.stack([farthest, farthest + setting], dim=1).sqrt()


class ForceField(Widget):
    """Points to drag, with an arrow on each that points down the gradient of a loss.

    Args:
        loss: ``"pair"``, ``"triplet"`` or ``"supcon"``, which keeps its points on the unit circle.
        points: ``[n, 2]``, where they start: from 2 to 40 of them.
        labels: ``[n]`` integers from 0.
        setting: The margin or temperature to start with.
        title: The heading.
    """

    _kind = "forces"

    def __init__(
        self, loss: str, points: Any, labels: Any, setting: float | None = None, title: str = ""
    ) -> None:
        checks.choice("loss", loss, FIELDS)
        field, z, y = FIELDS[loss], torch.as_tensor(points).float(), torch.as_tensor(labels)
        z, y = z.detach().cpu(), y.cpu()
        checks.batch(z, y)
        checks.finite("points", z)
        if z.shape[1] != 2 or not 2 <= len(z) <= MOST_POINTS or y.min() < 0:
            raise ValueError(f"points must be [2 to {MOST_POINTS}, 2], with labels from 0")
        low, usual, high = field.span
        start = usual if setting is None else setting
        checks.positive(setting=start)

        graphs = {name: f"forces-{loss}-{name}" for name in field.variants}
        super().__init__({g: on_tensors(partial(forces, loss, name)) for name, g in graphs.items()})
        self._labels, self._caption = y, f"{title}\n{field.setting}: {start:g}".strip()
        self._first = forces(loss, next(iter(graphs)), z, y, torch.tensor(float(start)))
        control = {"label": field.setting, "low": min(low, start), "high": max(high, start)}
        self._publish(
            {
                "title": title,
                "setting": control | {"start": start},
                "choice": field.choice,
                "graphs": graphs,
                "circle": loss == "supcon",
                "labels": y.tolist(),
                "palette": PALETTE,
                "first": packed(self._first),
            }
        )

    def _still(self) -> tuple[Scene, str]:
        z, tips = self._first["points"], self._first["tips"]
        moved = (z != tips).any(dim=1)
        marks = [Points(z, self._labels, 12), Segments(z[moved], tips[moved], INK, arrows=True)]
        return Scene([Panel("", marks, equal=True)], {"loss": self._first["value"]}), self._caption
