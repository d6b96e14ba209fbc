"""Zero-shot prototypes (Snell, Swersky and Zemel, 2017): from descriptions, not from examples."""

from copy import copy

import torch
from torch import Tensor, nn

from .. import checks
from ..sphere import unit


class DescribedPrototypes(nn.Module):
    """A classifier whose prototypes are μ = φ(v): ``[batch, dim]`` to ``[batch, classes]``.

    Args:
        descriptions: ``[classes, attributes]``, one vector v for each class, seen or not.
        dim: The size of the embeddings. φ is linear, and its output is scaled to length 1.
        temperature: τ, which divides the negative squared distances.
    """

    descriptions: Tensor
    allowed: Tensor

    def __init__(self, descriptions: Tensor, dim: int = 256, temperature: float = 0.1) -> None:
        super().__init__()
        checks.matrix("descriptions", descriptions)
        checks.positive(temperature=temperature)
        self.phi, self.temperature = nn.Linear(descriptions.shape[1], dim), temperature
        self.register_buffer("descriptions", descriptions.clone())
        self.register_buffer("allowed", torch.ones(len(descriptions), dtype=torch.bool))

    def prototypes(self) -> Tensor:
        """Return ``[classes, dim]``."""
        return unit(self.phi(self.descriptions))

    def forward(self, h: Tensor) -> Tensor:
        logits = 2 * h @ self.prototypes().T / self.temperature  # −‖h − μ‖²/τ, less a constant
        return logits.masked_fill(~self.allowed, torch.finfo(logits.dtype).min)

    def among(self, classes: Tensor) -> "DescribedPrototypes":
        """Return a classifier that shares φ with this one, but may answer only ``classes``."""
        narrowed = copy(self)
        narrowed._buffers = {**self._buffers, "allowed": torch.zeros_like(self.allowed)}
        narrowed.allowed[classes] = True
        return narrowed
