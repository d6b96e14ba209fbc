"""Stand in for ``supcon_terms`` and ``pair_terms`` on a large batch, with no mask of positives.

What the positives add to either loss follows from each class's total, so it needs no matrix.
"""

from typing import Any

import torch
from torch import Tensor

from . import blocks
from .distances import Euclidean
from .products import inner_products


def supcon_by_class_totals(z: Tensor, labels: Tensor, temperature: float | Tensor) -> blocks.Part:
    """Return the sum of the anchors' losses, and how many have a positive; ‖z‖ is 1.

    An anchor's loss is log Σₖ exp(sᵢₖ/τ), less its similarity to the mean of its positives over τ.
    """
    _, column, sizes = labels.unique(return_inverse=True, return_counts=True)
    positives = sizes[column] - 1  # |P(i)|
    counted = positives > 0

    def denominators(a: Tensor, b: Tensor, tau: Any, rows: slice, _: slice) -> blocks.Part:
        logits = inner_products(a / tau, b)
        logits.data.diagonal(rows.start).fill_(-torch.inf)  # no probability, and so no gradient
        return (logits.logsumexp(dim=1) * counted[rows]).double().sum(), counted[rows].sum()

    total, count = blocks.summed(denominators, z, z, temperature, triangle=False)
    pulls = (z * (_own_total(z, column) - z)).sum(dim=1) / positives.clamp(min=1)
    return total - (pulls / temperature).double().sum(), count


def pairs_by_class_totals(z: Tensor, labels: Tensor, margin: float | Tensor) -> blocks.Part:
    """Return the sum and the number of the pairs' losses, for plain Euclidean distance.

    Over the pairs of a class of n points, Σ ‖zᵢ − zⱼ‖² = n Σ ‖zᵢ − mean‖².
    """
    _, column, sizes = labels.unique(return_inverse=True, return_counts=True)
    short, pairs = column.int(), torch.tensor(len(z) * (len(z) - 1) // 2)

    def pushes(a: Tensor, b: Tensor, m: Any, rows: slice, columns: slice) -> blocks.Part:
        squeeze = (m - Euclidean.apply(a, b, False)).relu_() * (short[rows, None] != short[columns])
        twice = 2 if rows == columns else 1  # a block on the diagonal holds each pair both ways
        return squeeze.square().sum().double() / twice, pairs

    pushed, _ = blocks.summed(pushes, z, z, margin, triangle=True)
    near, n = z - z[0].detach(), sizes[column]  # a far-off origin would cost digits
    pulled = (n * (near - _own_total(near, column) / n[:, None]).square().sum(dim=1)).sum()
    return (pushed + pulled) / 2, pairs


def _own_total(z: Tensor, column: Tensor) -> Tensor:
    """Return ``[batch, dim]``: for each row, the sum of its class."""
    totals = z.new_zeros(int(column.max()) + 1, z.shape[1]).index_add(0, column, z)
    return totals.index_select(0, column)
