"""What the playground computes: one step of training, and one look at the result.

Both are functions of tensors alone, so that they can be exported. All the weights are one vector.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn

from mllib import data, losses
from mllib.losses.arcface import arcface_logits
from mllib.plots import PALETTE
from mllib.runtime import seeded
from mllib.sphere import unit

ARCFACE_SCALE = 8.0


class Network(nn.Module):
    """From 8 × 8 pixels to the plane. Only two of the losses use the class vectors."""

    def __init__(self) -> None:
        super().__init__()
        hidden = nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()
        self.encoder, self.classes = nn.Sequential(*hidden, nn.Linear(64, 2)), nn.Linear(2, 10)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        z = self.encoder(x)
        return z, self.classes(z), unit(z) @ unit(self.classes.weight).T


with seeded(0):
    NETWORK = Network()
FIRST_WEIGHTS = nn.utils.parameters_to_vector(NETWORK.parameters()).detach()


def forward(weights: Tensor, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    own = dict(NETWORK.named_parameters())
    parts = zip(own.items(), weights.split([w.numel() for w in own.values()]), strict=True)
    return torch.func.functional_call(NETWORK, {n: part.view(w.shape) for (n, w), part in parts}, x)


def _prototypical(z: Tensor, y: Tensor, temperature: Tensor) -> Tensor:
    (support, query), (labels, answers) = (x.unflatten(0, (-1, 2)).unbind(1) for x in (z, y))
    return losses.prototypical_loss(support, labels, query, answers, temperature=temperature)


def _arcface(cosines: Tensor, y: Tensor, margin: Tensor) -> Tensor:
    return losses.cross_entropy_loss(arcface_logits(cosines, y, margin, ARCFACE_SCALE), y)


class Loss(NamedTuple):
    function: Callable[[Tensor, Tensor, Tensor], Tensor]
    setting: str
    span: tuple[float, float, float]  # the least, the usual and the greatest setting
    by_direction: bool = False  # whether it compares directions, and so is scored by them
    reads: int = 0  # which of the network's outputs: z, the logits or the cosines


_MARGIN, _TEMPERATURE = "margin m", "temperature τ"
LOSSES = {
    "cross-entropy": Loss(losses.cross_entropy_loss, _TEMPERATURE, (0.02, 1, 5), reads=1),
    "pair": Loss(losses.contrastive_loss, _MARGIN, (0.05, 1, 4)),
    **{
        f"triplet-{how}": Loss(partial(losses.triplet_loss, mining=how), _MARGIN, (0.01, 0.2, 4))
        for how in ("semihard", "all", "hard")
    },
    "N-pair": Loss(losses.npair_loss, _TEMPERATURE, (0.02, 1, 5), True),
    "SupCon": Loss(losses.supcon_loss, _TEMPERATURE, (0.02, 0.1, 5), True),
    "prototypical": Loss(_prototypical, _TEMPERATURE, (0.02, 1, 5)),
    "ArcFace": Loss(_arcface, _MARGIN, (0.01, 0.2, 1.5), True, reads=2),
}


def step(
    name: str, state: Tensor, count: Tensor, x: Tensor, y: Tensor, setting: Tensor, rate: Tensor
) -> dict[str, Tensor]:
    """Take Adam's step number ``count``, on pairs of classmates: x [pairs, 2, 64], y [pairs, 2].

    ``state`` is [3, weights]: the weights, and the running means of their gradient and its square.
    """
    loss, (weights, mean, square) = LOSSES[name], state

    def cost(weights: Tensor) -> Tensor:
        outputs = forward(weights, x.flatten(0, 1))[loss.reads]
        return loss.function(outputs, y.flatten().long(), setting)

    gradient, value = torch.func.grad_and_value(cost)(weights)
    mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
    move = mean / (1 - 0.9**count) / ((square / (1 - 0.999**count)).sqrt() + 1e-8)
    return {"next": torch.stack([weights - rate * move, mean, square]), "value": value}


def look(
    state: Tensor, x: Tensor, y: Tensor, seen: Tensor, by_direction: Tensor
) -> dict[str, Tensor]:
    """Embed x [n, 64]. Score Recall@1 for the ``seen`` rows among themselves, and for the rest."""
    z = forward(state[0], x)[0]
    scored = torch.where(by_direction > 0, unit(z), z)
    position = torch.arange(y.shape[0])
    rival = position[:, None] != position
    rival = rival & (seen[:, None] <= seen)  # a held-out digit must be told from the seen ones too
    nearest = torch.where(rival, losses.squared_euclidean(scored, scored), torch.inf).argmin(dim=1)
    groups = torch.stack([seen, 1 - seen])
    recall = groups @ (y[nearest] == y).float() / groups.sum(dim=1)
    radius = (z - z.mean(dim=0)).square().sum(dim=1).mean().sqrt()
    return {"z": z, "recall": recall, "radius": radius}


def digits() -> tuple[data.ImageSet, data.ImageSet]:
    """Return scikit-learn's digits as rows of 64 pixels, from 0 to 1: to train on, and to show."""
    x, y = map(torch.tensor, load_digits(return_X_y=True))
    return data.ImageSet(x.float() / 16, y.long()).split(0.25)


#: Each preset is one run or two, as changes to the first settings. Its name is a heading's anchor.
START = {"loss": "pair", "batch": 32, "rate": 0.003, "hidden": []}
PRESETS: dict[str, list[dict[str, Any]]] = {
    "springs": [{}],
    "collapse": [{}, {"setting": 1e-6}],
    "hard-mining": [{"loss": f"triplet-{how}", "batch": 64} for how in ("semihard", "hard")],
    "no-temperature": [{"loss": "SupCon", "batch": 64, "setting": tau} for tau in (0.1, 5)],
    "too-fast": [{}, {"rate": 0.3}],
    "unseen-digits": [{"loss": "prototypical", "hidden": [7, 8, 9]}],
    "an-angular-margin": [{"loss": "ArcFace", "setting": m} for m in (0.01, 0.4)],
}


def content() -> dict[str, Any]:
    """Return what the page's script needs before it trains."""
    described = {
        name: {"label": x.setting, "byDirection": x.by_direction}
        | dict(zip(("low", "start", "high"), x.span, strict=True))
        for name, x in LOSSES.items()
    }
    presets = {name: [START | changes for changes in runs] for name, runs in PRESETS.items()}
    return {"kind": "playground", "losses": described, "presets": presets, "palette": PALETTE}


def arrays() -> dict[str, Any]:
    """Return what it loads with the runtime: the first weights, and the digits in sixteenths."""
    sides = [{"x": (16 * s.images).int().tolist(), "y": s.labels.tolist()} for s in digits()]
    return {"weights": FIRST_WEIGHTS.tolist(), "train": sides[0], "shown": sides[1]}
