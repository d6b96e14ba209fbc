"""Stands in for ``losses.triplet.triplet_terms``: counts the triplets, and never lists them.

A triplet inside the margin adds D(a, p) + m and takes away D(a, n). So it is enough to know how
often each distance plays each part, which takes B² log B work in place of B³.
"""

import torch
from torch import Tensor

from ..precision import widest
from ..tracing import traced


def counted_triplets(
    D: Tensor, positive: Tensor, negative: Tensor, margin: float | Tensor, mining: str
) -> tuple[Tensor, Tensor]:
    """Return the sum and the number of the hinges, for ``"all"`` or ``"semihard"`` mining."""
    edge = D + margin
    as_positive, as_negative = _parts_played(D.detach(), edge.detach(), positive, negative, mining)
    total = (as_positive * widest(edge) - as_negative * widest(D)).sum()
    every = positive.sum(dim=1) * negative.sum(dim=1)
    return total, (every if mining == "all" else as_positive).sum()


def _parts_played(
    D: Tensor, edge: Tensor, positive: Tensor, negative: Tensor, mining: str
) -> tuple[Tensor, Tensor]:
    """Count the costly triplets that each entry is in: as the positive, and as the negative."""
    most = D.shape[1] if traced() else int(positive.sum(dim=1).max())
    # Each anchor's positives in rising order, padded on the left with −∞, which is never chosen.
    ranked, columns = torch.where(positive, D, -torch.inf).topk(most, dim=1)
    ranked, columns = ranked.flip(1), columns.flip(1)
    edges = torch.where(ranked > -torch.inf, edge.gather(1, columns), ranked)

    # So each negative pairs up with one unbroken run of the ranked positives, first to last − 1.
    first = torch.searchsorted(edges, D, right=True)
    last = torch.searchsorted(ranked, D) if mining == "semihard" else torch.full_like(first, most)
    as_negative = (last - first).clamp_min(0) * negative

    # A running sum of +1 where a run starts and −1 where it ends counts the runs over a positive.
    used = as_negative.sign()
    steps = first.new_zeros(len(D), most + 1).scatter_add(1, first, used)
    runs = steps.scatter_add(1, last, -used).cumsum(dim=1)[:, :most]
    return torch.zeros_like(first).scatter(1, columns, runs), as_negative
