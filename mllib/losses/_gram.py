"""All Euclidean distances from one matrix product: ‖a − b‖² = ‖a‖² + ‖b‖² − 2a·b.

That sum cancels twice as many digits as a − b does when the two are close. So the forward pass
takes it in float64, and rounds what is left of the noise down to zero. The gradient has no such
trouble, and keeps the faster precision of the inputs.
"""

from typing import Any

import torch
from torch import Tensor

from ._precision import widest


class Euclidean(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, squared: bool) -> Tensor:
        D = torch.cdist(widest(a), widest(b), compute_mode="use_mm_for_euclid_dist").to(a.dtype)
        D.mul_((D - 1e-7 * a.norm(dim=-1, keepdim=True)).gt_(0))
        ctx.squared = squared
        ctx.save_for_backward(a, b, None if squared else D)
        return D.square_() if squared else D

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> Any:
        a, b, D = ctx.saved_tensors
        # Each pair adds weight × (a − b) to the gradient of a, and the opposite to that of b.
        weight = 2 * outer if ctx.squared else outer / torch.threshold(D, 0, torch.inf)
        centre = b.detach().mean(dim=-2, keepdim=True)
        a, b = (a - centre).to(weight.dtype), (b - centre).to(weight.dtype)
        to_a = a * weight.sum(dim=-1).unsqueeze(-1) - weight @ b
        to_b = b * weight.sum(dim=-2).unsqueeze(-1) - weight.mT @ a
        return to_a, to_b, None
