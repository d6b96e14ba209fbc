"""Exact nearest neighbours by Euclidean distance, in bounded memory.

A matrix product gives every distance quickly, but rounds. So we use it only for a *floor* under
each distance, and measure the rows with the lowest floors one by one. If the k-th of those is no
farther than every other row's floor, the answer is proved. Any query that is left in doubt is
asked again with more digits.
"""

import torch
from torch import Tensor

from .. import checks
from .._fast.products import inner_products
from ..precision import without_autocast

QUERIES_AT_ONCE, GALLERY_AT_ONCE, SPARE = 256, 8192, 8
FARTHEST = 1e12  # in typical distances. To pull an outlier in this far only lowers its floor.


@torch.no_grad()
def nearest(gallery: Tensor, queries: Tensor, k: int) -> Tensor:
    """Return ``[queries, k]`` positions in ``gallery``, the nearest first."""
    _check(gallery, queries, k)
    space = _Space(gallery.cpu() if gallery.is_mps else gallery)  # which has no float64
    queries = queries.to(space.gallery.device)
    found = queries.new_zeros(len(queries), k, dtype=torch.long)
    in_doubt = torch.arange(len(queries), device=queries.device)
    with without_autocast(queries):
        for dtype in _precisions(queries):
            if len(in_doubt):
                in_doubt = _settle(space, queries, in_doubt, found, dtype)
        for query in in_doubt.tolist():
            D = [space.gaps(rows, queries[query]) for rows in space.gallery.split(GALLERY_AT_ONCE)]
            found[query] = torch.cat(D).topk(k, largest=False).indices
    return found.to(gallery.device)


def _check(gallery: Tensor, queries: Tensor, k: int) -> None:
    checks.counts(k=k)
    if k > len(gallery):
        raise ValueError(f"k is {k}, but the gallery offers only {len(gallery)} neighbours")
    checks.matrix("queries", queries)
    if queries.shape[1] != gallery.shape[1]:
        raise ValueError(f"queries have {queries.shape[1]} columns, the gallery {gallery.shape[1]}")
    checks.finite("the gallery's rows", gallery)
    checks.finite("the queries", queries)


def _precisions(x: Tensor) -> list[torch.dtype]:
    """Settings can make a float32 product keep fewer digits than it says, so try one first."""
    almost_one = x.new_full((64, 64), 1 + 2**-16, dtype=torch.float32)
    faithful = inner_products(almost_one, almost_one)[0, 0] > 64
    return [torch.float32, torch.float64] if faithful else [torch.float64]


class _Space:
    """Measures from the gallery's middle, in units of a typical distance. Outliers move neither."""

    def __init__(self, gallery: Tensor) -> None:
        some = gallery[:: 1 + len(gallery) // 1024].double()
        self.gallery, self.centre = gallery, some.median(dim=0).values
        reach = (some - self.centre).abs().amax(dim=1)
        self.unit = reach[reach > 0].median() if reach.any() else 1

    def placed(self, rows: Tensor, dtype: torch.dtype) -> Tensor:
        parts = ((part - self.centre) / self.unit for part in rows.split(GALLERY_AT_ONCE))
        return torch.cat([part.clamp_(-FARTHEST, FARTHEST).to(dtype) for part in parts])

    def gaps(self, rows: Tensor, query: Tensor) -> Tensor:
        """Return squared distances, from the differences themselves."""
        return ((rows.double() - query.double()) / self.unit).square_().sum(dim=-1)


def _settle(
    space: _Space, queries: Tensor, asked: Tensor, found: Tensor, dtype: torch.dtype
) -> Tensor:
    """Write answers to the queries ``asked`` into ``found``, and return those still in doubt."""
    gallery, (k, dim) = space.placed(space.gallery, dtype), (found.shape[1], queries.shape[1])
    trusted = 1 - (dim + 8) * torch.finfo(dtype).eps  # the most that a sum of products can round
    halves = trusted * gallery.square().sum(dim=1) / 2
    in_doubt = []
    for own in asked.split(max(1, min(QUERIES_AT_ONCE, 2**23 // (dim * (k + SPARE))))):
        q = space.placed(queries[own], dtype)
        closeness, shortlist = _shortlist(q, gallery, halves, k + SPARE)
        D, order = space.gaps(space.gallery[shortlist], queries[own, None]).sort(dim=1, stable=True)
        found[own] = shortlist.gather(1, order[:, :k])
        floor = trusted * q.double().square().sum(dim=1) - 2 * closeness[:, -1]
        floor = (floor - dim * torch.finfo(dtype).tiny).clamp(min=0)
        in_doubt.append(own[(D[:, k - 1] > floor) & (shortlist.shape[1] < len(gallery))])
    return torch.cat(in_doubt)


def _shortlist(q: Tensor, gallery: Tensor, halves: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """‖q − g‖² is smallest where q·g − ½‖g‖² is largest. Return those values and positions."""
    scores, positions = [], []
    for start in range(0, len(gallery), GALLERY_AT_ONCE):
        part = slice(start, start + GALLERY_AT_ONCE)
        closeness = inner_products(q, gallery[part]).sub_(halves[part])
        best = closeness.topk(min(count, closeness.shape[1]))
        scores.append(best.values)
        positions.append(best.indices + start)
    best = torch.cat(scores, dim=1).topk(min(count, len(gallery)))
    return best.values, torch.cat(positions, dim=1).gather(1, best.indices)
