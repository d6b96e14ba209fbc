"""Nearest neighbours by Euclidean distance, in bounded memory."""

import torch
from torch import Tensor

from .. import checks

QUERIES_AT_ONCE, GALLERY_AT_ONCE = 256, 8192


@torch.no_grad()
def nearest(gallery: Tensor, queries: Tensor | None, k: int) -> Tensor:
    """Return ``[queries, k]`` positions in ``gallery``, the nearest first.

    With no ``queries``, each row of the gallery searches all the others.
    """
    checks.counts(k=k)
    available = len(gallery) - (queries is None)
    if k > available:
        raise ValueError(f"k is {k}, but the gallery offers only {available} neighbours")
    asking = gallery if queries is None else queries
    checks.matrix("queries", asking)
    if asking.shape[1] != gallery.shape[1]:
        raise ValueError(f"queries have {asking.shape[1]} columns, the gallery {gallery.shape[1]}")
    checks.finite("the gallery's rows", gallery)
    checks.finite("the queries", asking)

    centre = gallery.mean(dim=0)
    centred = gallery - centre
    half_squares = centred.norm(dim=1).square() / 2
    found = []
    for own in torch.arange(len(asking), device=asking.device).split(QUERIES_AT_ONCE):
        # A matrix product draws up a shortlist, and exact distances put it in order.
        shortlist = _shortlist(asking[own] - centre, centred, half_squares, k + 8)
        D = (gallery[shortlist] - asking[own, None]).norm(dim=2)
        if queries is None:
            D[shortlist == own[:, None]] = torch.inf
        found.append(shortlist.gather(1, D.topk(k, largest=False).indices))
    return torch.cat(found)


def _shortlist(queries: Tensor, gallery: Tensor, half_squares: Tensor, count: int) -> Tensor:
    """‖q − g‖² is smallest where q·g − ½‖g‖² is largest."""
    scores, positions = [], []
    for start in range(0, len(gallery), GALLERY_AT_ONCE):
        part = slice(start, start + GALLERY_AT_ONCE)
        closeness = torch.addmm(-half_squares[part], queries, gallery[part].T)
        best = closeness.topk(min(count, closeness.shape[1]))
        scores.append(best.values)
        positions.append(best.indices + start)
    winners = torch.cat(scores, dim=1).topk(min(count, len(gallery))).indices
    return torch.cat(positions, dim=1).gather(1, winners)
