"""All Euclidean distances from one matrix product: ‖a − b‖² = ‖a‖² + ‖b‖² − 2a·b.

That sum cancels twice as many digits as a − b does when the two are close. So the forward pass
takes it in float64, and subtracts what is left of the noise, so equal rows give exactly zero.
The gradient has no such trouble, and keeps the faster precision of the inputs.
"""

from typing import Any

import torch
from torch import Tensor

from ._precision import widest


def _recentred(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Reflect both through a's first row: without float64, a far-off origin would cost digits."""
    centre = a.detach()[..., :1, :] if a.numel() else 0
    return centre - a, centre - b.to(a.dtype)


class Euclidean(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, squared: bool) -> Tensor:
        wide_a, wide_b = _recentred(a, b) if a.is_mps else (widest(a), widest(b))
        aa, bb = (torch.linalg.vector_norm(x, dim=-1).square_() for x in (wide_a, wide_b))
        noise = 32 * torch.finfo(aa.dtype).eps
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
        to_a = (weight @ b).addcmul_(a, weight.sum(dim=-1).unsqueeze(-1), value=-1)
        to_b = (weight.mT @ a).addcmul_(b, weight.sum(dim=-2).unsqueeze(-1), value=-1)
        return to_a, to_b, None
