"""Stands in for ``losses.supcon.supcon_terms`` on a large batch: needs no masks.

An anchor's loss is log Σₖ exp(sᵢₖ/τ), less its mean similarity to its positives over τ. That mean
is one inner product with the mean of the positives, which the class's total gives at once.
"""

from typing import Any

import torch
from torch import Tensor

from . import blocks
from .products import inner_products


def supcon_by_class_totals(z: Tensor, labels: Tensor, temperature: float | Tensor) -> blocks.Part:
    """Return the sum of the anchors' losses, and how many have a positive; ‖z‖ is 1."""
    _, column, sizes = labels.unique(return_inverse=True, return_counts=True)
    positives = sizes[column] - 1  # |P(i)|
    counted = positives > 0

    def denominators(a: Tensor, b: Tensor, tau: Any, rows: slice, _: slice) -> blocks.Part:
        logits = inner_products(a / tau, b)
        logits.data.diagonal(rows.start).fill_(-torch.inf)  # no probability, and so no gradient
        return (logits.logsumexp(dim=1) * counted[rows]).double().sum(), counted[rows].sum()

    total, count = blocks.summed(denominators, z, z, temperature, triangle=False)
    totals = z.new_zeros(len(sizes), z.shape[1]).index_add(0, column, z)
    pulls = (z * (totals.index_select(0, column) - z)).sum(dim=1) / positives.clamp(min=1)
    return total - (pulls / temperature).double().sum(), count
