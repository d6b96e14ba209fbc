"""Stands in for ``losses.distances.from_products``: the same steps, in place.

Only the forward pass needs float64. The gradient loses no digits to cancellation, so here it keeps
the faster precision of the inputs.
"""

from typing import Any

import torch
from torch import Tensor

from ..precision import NOISE, widest
from .products import inner_products


def _recentred(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Reflect both through a's first row: without float64, a far-off origin would cost digits."""
    centre = a.detach()[..., :1, :] if a.numel() else 0
    return centre - a, centre - b.to(a.dtype)


class Euclidean(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, squared: bool) -> Tensor:
        wide_a, wide_b = _recentred(a, b) if a.is_mps else (widest(a), widest(b))
        aa, bb = (torch.linalg.vector_norm(x, dim=-1).square_() for x in (wide_a, wide_b))
        noise = NOISE * torch.finfo(aa.dtype).eps
        total = (wide_a @ wide_b.mT).sub_(bb.unsqueeze(-2), alpha=0.5)
        D = torch.add(aa.unsqueeze(-1) * (1 - noise), total, alpha=-2, out=total)
        D = D.to(a.dtype).relu_()
        ctx.squared = squared
        ctx.save_for_backward(a, b, None if squared else D.sqrt_())
        return D

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> Any:
        a, b, D = ctx.saved_tensors
        # Each pair adds weight × (a − b) to the gradient of a, and the opposite to that of b.
        weight = 2 * outer if ctx.squared else outer / torch.threshold(D, 0, torch.inf)
        a, b = _recentred(a, b)
        to_a = inner_products(weight, b.mT).addcmul_(a, weight.sum(dim=-1)[..., None], value=-1)
        to_b = inner_products(weight.mT, a.mT).addcmul_(b, weight.sum(dim=-2)[..., None], value=-1)
        return to_a, to_b, None
