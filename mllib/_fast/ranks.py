"""Stands in for ``losses.rank.rank_terms``: sorts once, and keeps a running total.

For one anchor, each crowd is the one before plus one more member. That takes B² log B work in
place of B³.
"""

import torch
from torch import Tensor


def sorted_ranks(
    D: Tensor, gap: Tensor, other: Tensor, temperature: float | Tensor
) -> tuple[Tensor, Tensor]:
    """Return the sum and the number of the losses of all ordered pairs."""
    nearness = torch.where(other, -gap, torch.inf)  # the anchor sorts last, and is cut off
    nearness, order = (x[:, :-1].contiguous() for x in nearness.sort(dim=1))  # farthest first
    logits = -D.gather(1, order) / temperature
    last_rival = torch.searchsorted(nearness, nearness, right=True) - 1  # ties are rivals too
    loss = logits.logcumsumexp(dim=1).gather(1, last_rival) - logits
    return loss.sum(), other.sum()
