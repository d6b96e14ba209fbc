"""Count triplets without listing them: B² log B work in place of B³."""

import torch
from torch import Tensor


@torch.no_grad()
def window_counts(
    D: Tensor, positive: Tensor, negative: Tensor, margin: float | Tensor, beyond_positive: bool
) -> tuple[Tensor, Tensor]:
    """Count how many chosen triplets each entry of ``D`` ``[anchors, batch]`` takes part in.

    A triplet is chosen if D(a, n) < D(a, p) + m and, with ``beyond_positive``, D(a, n) > D(a, p).

    Returns:
        Two tensors shaped like ``D``: the counts as the positive, and the counts as the negative.
    """
    most = int(positive.sum(dim=1).max())
    # Each anchor's positives in rising order, padded on the left with −∞, which is never chosen.
    ranked, columns = torch.where(positive, D, -torch.inf).topk(most, dim=1)
    ranked, columns = ranked.flip(1), columns.flip(1)

    # So each negative pairs up with one unbroken run of the ranked positives, first to last − 1.
    first = torch.searchsorted(ranked + margin, D, right=True)
    last = torch.searchsorted(ranked, D) if beyond_positive else torch.full_like(first, most)
    as_negative = (last - first).clamp_min_(0) * negative

    # A running sum of +1 where a run starts and −1 where it ends counts the runs over a positive.
    used = as_negative.sign()
    edges = first.new_zeros(len(D), most + 1).scatter_add_(1, first, used)
    edges.scatter_add_(1, last, -used)
    as_positive = torch.zeros_like(first).scatter_(1, columns, edges.cumsum(dim=1)[:, :most])
    return as_positive, as_negative
