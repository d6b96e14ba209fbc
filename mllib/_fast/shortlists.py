"""The two halves of a search's inner loop: a product with a bias, and the best few of each row."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from . import when

GROUP = 16


def closeness_of(gallery: Tensor, squares: Tensor) -> Callable[[Tensor], Tensor]:
    """Stands in for ``q @ gallery.T - squares / 2``: oneDNN adds the bias before it rounds."""
    bias = squares / -2

    def closeness(q: Tensor) -> Tensor:
        if q.dtype == torch.bfloat16 or when.wide_product(q, gallery):
            given = q.contiguous(), gallery.contiguous(), bias
            return torch.ops.mkldnn._linear_pointwise(*given, "none", [], "")
        return F.linear(q, gallery, bias)

    return closeness


def largest(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Stands in for ``scores.topk(count)``, or for a sort if a row is no longer than that.

    Deal each row into groups. Its best few can only lie in the groups with the best maxima, and
    maxima are far quicker to find than a ranking.
    """
    width = scores.shape[1]
    size = min(GROUP, int((width / count) ** 0.5))
    if size < 3:
        return _top(scores, min(count, width))
    groups = width // size
    maxima = _maxima(scores[:, : size * groups].unflatten(1, (size, groups)))
    members = largest(maxima, count)[1][:, :, None] + groups * torch.arange(size).to(scores.device)
    left_over = torch.arange(size * groups, width, device=scores.device).expand(len(scores), -1)
    places = torch.cat([members.flatten(1), left_over], dim=1)
    best, kept = _top(scores.gather(1, places), count)
    return best, places.gather(1, kept)


def _top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Stands in for ``topk``: NumPy sorts with vector instructions, and torch does not."""
    if not scores.is_cpu or scores.dtype == torch.float64:
        return scores.topk(count)
    bits = scores.float().view(torch.int32).numpy()
    falling = ~bits ^ (bits >> 31 & 0x7FFFFFFF)  # integers that rise as the scores fall
    keys = falling.astype(np.int64) << 32 | np.arange(bits.shape[1])
    keys.sort()
    places = torch.from_numpy(keys[:, :count] & 0xFFFFFFFF)
    return scores.gather(1, places), places


def _maxima(groups: Tensor) -> Tensor:
    """Return ``groups.amax(dim=1)``. bfloat16 is compared far sooner by its bits, as an integer."""
    if groups.dtype != torch.bfloat16:
        return groups.amax(dim=1)
    bits = groups.view(torch.int16)  # these order positive numbers rightly, and negative in reverse
    highest, lowest = bits.amax(dim=1), bits.amin(dim=1)
    return (lowest + (highest - lowest) * (highest >> 15).add_(1)).view(torch.bfloat16)
