"""Distances from every row of ``a`` ``[..., m, dim]`` to every row of ``b`` ``[..., n, dim]``."""

import torch.nn.functional as F
from torch import Tensor

from .. import checks
from ._gram import Euclidean
from ._precision import full_precision


@full_precision
def euclidean(a: Tensor, b: Tensor) -> Tensor:
    """Return ‖a − b‖ as ``[..., m, n]``. Equal rows give 0, with a gradient of 0."""
    _check(a, b)
    return Euclidean.apply(a, b, False)


@full_precision
def squared_euclidean(a: Tensor, b: Tensor) -> Tensor:
    """Return ‖a − b‖² as ``[..., m, n]``."""
    _check(a, b)
    return Euclidean.apply(a, b, True)


@full_precision
def cosine_distance(a: Tensor, b: Tensor) -> Tensor:
    """Return 1 − cos(a, b) as ``[..., m, n]``: 0 in the same direction, 2 in opposite ones."""
    _check(a, b)
    return 1 - F.normalize(a, dim=-1) @ F.normalize(b, dim=-1).mT


def _check(a: Tensor, b: Tensor) -> None:
    checks.floats("a", a)
    checks.floats("b", b)
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-1]:
        shapes = f"{list(a.shape)} and {list(b.shape)}"
        raise ValueError(f"a and b must be [m, dim] and [n, dim], but are {shapes}")
