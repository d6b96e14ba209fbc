"""The fully connected network of Wang's experiment: an encoder and its two kinds of head."""

from torch import Tensor, nn

from .. import checks
from ..sphere import unit


class UnitNorm(nn.Module):
    """Scale each row to length 1."""

    def forward(self, x: Tensor) -> Tensor:
        return unit(x)


class MLPEncoder(nn.Module):
    """Two leaky-ReLU layers and a unit norm: ``[batch, ...]`` to ``[batch, dim]``."""

    def __init__(self, inputs: int = 784, hidden: int = 256, dim: int = 256) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(inputs, hidden),
            nn.LeakyReLU(0.3),
            nn.Linear(hidden, dim),
            nn.LeakyReLU(0.3),
            UnitNorm(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x)


class ProjectionHead(MLPEncoder):
    """The encoder's two layers again, used in stage 1 only: ``[batch, inputs]`` to unit rows."""

    def __init__(self, inputs: int = 256, hidden: int = 256, dim: int = 256) -> None:
        super().__init__(inputs, hidden, dim)


class LinearProbe(nn.Linear):
    """A linear classifier, (Wh + b) / τ: ``[batch, dim]`` to ``[batch, classes]`` logits."""

    def __init__(self, dim: int = 256, classes: int = 10, temperature: float = 1.0) -> None:
        checks.positive(temperature=temperature)
        super().__init__(dim, classes)
        self.temperature = temperature

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) / self.temperature

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, temperature={self.temperature:g}"
