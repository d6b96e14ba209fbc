"""Average a loss over a large batch, one block of anchors at a time.

A batch of B embeddings has B² pairs. Rather than hold them all until the backward pass, we
differentiate each block while it is still in the processor's cache, and keep only the gradient.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

CPU_ROWS = 256
ACCELERATOR_PAIRS = 2**24

Part = tuple[Tensor, Tensor | int]
# terms(z, labels, rows, setting) gives the sum and the number of the terms of anchors z[rows].
Terms = Callable[[Tensor, Tensor, slice, Any], Part]


def mean_over_anchors(terms: Terms, z: Tensor, labels: Tensor, setting: float | Tensor) -> Tensor:
    """Return the mean of all anchors' terms, or a differentiable zero if there is none."""
    labels = labels.to(z.device)
    height = CPU_ROWS if z.is_cpu else max(CPU_ROWS, ACCELERATOR_PAIRS // max(len(z), 1))
    blocks = [slice(i, min(i + height, len(z))) for i in range(0, len(z), height)]
    if not blocks:
        return z.sum()
    if len(blocks) > 1 and torch.is_grad_enabled():
        setting = torch.as_tensor(setting, dtype=z.dtype, device=z.device)
        if z.requires_grad or setting.requires_grad:
            return _Blockwise.apply(terms, labels, blocks, z, setting)
    return _mean([terms(z, labels, rows, setting) for rows in blocks], z)[0]


def _mean(parts: list[Part], z: Tensor) -> Part:
    total, count = (sum(column[1:], column[0]) for column in zip(*parts, strict=True))
    count = count.clamp_min(1) if isinstance(count, Tensor) else max(count, 1)
    # Masks and mining can step around a NaN in z. Adding 0·z makes sure that it shows.
    return (total / count).to(z.dtype).add(z.detach().sum(), alpha=0), count


class _Blockwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, terms: Terms, labels: Tensor, blocks: list[slice], *given: Tensor) -> Any:
        z, setting = (x.detach().requires_grad_(x.requires_grad) for x in given)
        parts = []
        with torch.enable_grad():
            for rows in blocks:
                total, count = terms(z, labels, rows, setting)
                total.backward()
                parts.append((total.detach(), count))
        mean, count = _mean(parts, z)
        ctx.gradients = [None if x.grad is None else x.grad / count for x in (z, setting)]
        ctx.problem = terms, labels, blocks
        ctx.save_for_backward(*given)
        return mean

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> Any:
        gradients = ctx.gradients
        if torch.is_grad_enabled():  # create_graph=True: second derivatives need the whole graph
            (terms, labels, blocks), (z, setting) = ctx.problem, ctx.saved_tensors
            mean, _ = _mean([terms(z, labels, rows, setting) for rows in blocks], z)
            gradients = [
                torch.autograd.grad(mean, x, create_graph=True)[0] if x.requires_grad else None
                for x in (z, setting)
            ]
        return None, None, None, *(None if g is None else outer * g for g in gradients)


def as_numbers(mask: Tensor, like: Tensor) -> Tensor:
    """Return booleans as 0 and 1 in the type of ``like``. By way of bytes is four times as fast."""
    return mask.view(torch.uint8).to(like.dtype)


def positives(labels: Tensor, rows: slice) -> Tensor:
    """Return ``[anchors, batch]``, true for the *other* examples with each anchor's label."""
    same = labels[rows, None] == labels
    same.diagonal(rows.start).fill_(False)
    return same
