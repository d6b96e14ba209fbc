"""What a training run remembers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

import numpy as np
import torch


@dataclass(repr=False)
class History:
    """The course of one run. ``history["name"]`` is short for ``history.metrics["name"]``.

    Args:
        loss: The loss at every step.
        steps: How many steps had been taken each time the monitor ran.
        metrics: What the monitor returned each time, by name.
        best_step: With ``keep_best``, how many steps the weights that were kept had taken.
    """

    loss: list[float] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    metrics: dict[str, list[Any]] = field(default_factory=dict)
    best_step: int | None = None

    def record(self, values: Mapping[str, Any]) -> None:
        """Add one reading of the monitor: numbers as floats, arrays as tensors on the CPU."""
        self.steps.append(len(self.loss))
        for name, value in values.items():
            scalar = isinstance(value, SupportsFloat) and getattr(value, "ndim", 0) == 0
            kept = float(value) if scalar else torch.as_tensor(value).detach().cpu().clone()
            self.metrics.setdefault(name, []).append(kept)

    def smoothed(self, points: int = 50) -> tuple[list[float], list[float]]:
        """Return the middle step and the mean loss of up to ``points`` stretches of the run."""
        loss = np.array(self.loss)
        stretches = np.array_split(np.arange(len(loss)), min(len(loss), points))
        return [s.mean().item() + 1 for s in stretches], [loss[s].mean().item() for s in stretches]

    def __getitem__(self, name: str) -> list[Any]:
        return self.metrics[name]

    def __repr__(self) -> str:
        return f"History({len(self.loss)} steps, metrics={list(self.metrics)})"
