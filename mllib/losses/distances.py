"""Distances from every row of ``a`` ``[..., m, dim]`` to every row of ``b`` ``[..., n, dim]``."""

from collections.abc import Callable

import torch
from torch import Tensor

from .. import checks
from .._fast import when
from .._fast.distances import Euclidean
from .._fast.products import inner_products
from ..precision import NOISE, full_precision, recentred, widest
from ..sphere import unit

DISTANCES = ("euclidean", "cosine")


def from_products(a: Tensor, b: Tensor, squared: bool) -> Tensor:
    """Return ‖a − b‖² = ‖a‖² + ‖b‖² − 2a·b, or its root.

    The sum cancels twice as many digits as a − b does when the two are close. So we take it in
    float64, and treat what is left of the rounding as 0.
    """
    wide_a, wide_b = recentred(widest(a), widest(b))
    aa, bb = wide_a.square().sum(dim=-1)[..., None], wide_b.square().sum(dim=-1)[..., None, :]
    D2 = aa + bb - 2 * wide_a @ wide_b.mT
    equal = NOISE * torch.finfo(D2.dtype).eps * aa >= D2
    if squared:
        return (D2 - torch.where(equal, D2, 0).detach()).to(a.dtype)
    return torch.where(equal, 0, torch.where(equal, 1, D2).sqrt()).to(a.dtype)  # √0 has no slope


@full_precision
def euclidean(a: Tensor, b: Tensor) -> Tensor:
    """Return ‖a − b‖ as ``[..., m, n]``. Equal rows give 0, with a gradient of 0."""
    return _euclidean(a, b, squared=False)


@full_precision
def squared_euclidean(a: Tensor, b: Tensor) -> Tensor:
    """Return ‖a − b‖² as ``[..., m, n]``."""
    return _euclidean(a, b, squared=True)


@full_precision
def cosine_distance(a: Tensor, b: Tensor) -> Tensor:
    """Return 1 − cos(a, b) as ``[..., m, n]``: 0 in the same direction, 2 in opposite ones."""
    _check(a, b)
    return 1 - inner_products(unit(a), unit(b))


def named(distance: str, squared: bool) -> Callable[[Tensor, Tensor], Tensor]:
    """Return the function that the arguments ``distance`` and ``squared`` stand for, everywhere."""
    checks.choice("distance", distance, DISTANCES)
    if distance == "cosine":
        return cosine_distance
    return squared_euclidean if squared else euclidean


def _euclidean(a: Tensor, b: Tensor, squared: bool) -> Tensor:
    _check(a, b)
    return (Euclidean.apply if when.own_gradients() else from_products)(a, b, squared)


def _check(a: Tensor, b: Tensor) -> None:
    checks.floats("a", a)
    checks.floats("b", b)
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-1]:
        shapes = f"{list(a.shape)} and {list(b.shape)}"
        raise ValueError(f"a and b must be [m, dim] and [n, dim], but are {shapes}")
