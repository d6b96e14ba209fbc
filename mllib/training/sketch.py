"""Small stand-ins for large tensors, which tell a change from a difference in rounding."""

import hashlib
import math
from typing import Any

import torch
from torch import Tensor

from .. import inputs
from ..data.sources import Source
from ..runtime import seeded
from ..shadows import shadows

ROUNDING = 1e-4  # of a row's length


def digest(content: Any) -> str:
    """Return a short hash of a tensor's values, or of how anything else prints."""
    is_tensor = isinstance(content, Tensor)
    raw = content.cpu().long().numpy().tobytes() if is_tensor else repr(content).encode()
    return hashlib.sha256(raw).hexdigest()[:16]


def sketch(x: Tensor) -> Tensor | str:
    """Return ``[rows, 2]``: each row's length, and its shadow on a fixed direction.

    Whole numbers never round, so they get a hash.
    """
    x = x.detach().to_dense()
    x = torch.view_as_real(x) if x.is_complex() else x
    if not x.is_floating_point() or x.numel() == 0:
        return digest(x)
    return shadows(x, 1).float()


def alike(before: Any, now: Any) -> bool:
    """Compare two sketches, or two plain values."""
    if isinstance(before, Tensor) and isinstance(now, Tensor) and before.shape == now.shape:
        lengths = before[:, :1]
        return bool(((before - now).abs() <= ROUNDING * (lengths + lengths.median() / 100)).all())
    if isinstance(before, float) and isinstance(now, float):
        return math.isclose(before, now, rel_tol=1e-6)
    return not (isinstance(before, Tensor) or isinstance(now, Tensor)) and before == now


def contents(examples: Source) -> dict[str, Any]:
    """Read the data once, and sketch its inputs and labels. Where it is kept does not matter."""
    generator = getattr(examples.loader, "generator", None) or torch.Generator()
    state, readings = generator.get_state(), []
    for whole in (False, True):
        with seeded(0):
            batches = examples.whole()
            readings.append([_sketched(b) for b in (batches if whole else [next(batches)])])
        generator.set_state(state)

    found: dict[str, Any] = {}
    for i, name in enumerate(("inputs", "labels")):
        first, again = readings[0][0][i], readings[1][0][i]
        # Whatever draws from a generator that we cannot seed reads differently each time.
        if len(first) == len(again) and all(map(alike, first, again)):
            parts = [part for batch in readings[1] for part in batch[i]]
            floats = [part for part in parts if isinstance(part, Tensor)]
            found[name] = torch.cat(floats) if floats else None
            found[f"{name}' hash"] = digest([part for part in parts if isinstance(part, str)])
    return found


def _sketched(batch: tuple[Any, Any]) -> list[list[Tensor | str]]:
    return [
        [sketch(x) if isinstance(x, Tensor) else repr(x) for x in inputs.leaves(side)]
        for side in batch
    ]
