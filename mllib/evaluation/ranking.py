"""Score a search by where the classmates of each query come in its results."""

from typing import NamedTuple

import torch
from torch import Tensor

from .. import checks
from .lookup import classmates
from .neighbours import nearest, without
from .score import Score

RESULTS_AT_ONCE = 2**21


class Retrieval(NamedTuple):
    """The scores of a search. A query with R classmates to find is judged on its first R results.

    Args:
        recall_at_1: How often the first result is a classmate.
        r_precision: The share of classmates among the first R.
        map_at_r: The same, but each counts for less the more misses come before it.
    """

    recall_at_1: Score
    r_precision: Score
    map_at_r: Score


def ranking_terms(hit: Tensor, R: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return each query's three scores. ``hit`` is [queries, results], true for a classmate."""
    rank = torch.arange(1, hit.shape[1] + 1, dtype=torch.float64)
    hit = hit & (rank <= R[:, None])
    precision = hit.cumsum(dim=1) / rank  # the share of hits so far
    return hit[:, 0], hit.sum(dim=1) / R, (precision * hit).sum(dim=1) / R


def retrieval(
    embeddings: Tensor,
    labels: Tensor,
    gallery: Tensor | None = None,
    gallery_labels: Tensor | None = None,
) -> Retrieval:
    """Search with each row, by Euclidean distance, and score the results (Musgrave et al., 2020).

    A query with no classmate to find is left out. The intervals cover the luck of which classes
    were drawn, since the queries of one class succeed or fail together.

    Args:
        embeddings: ``[n, dim]``, the queries. For cosine distance, give them length 1 first.
        labels: ``[n]`` integers.
        gallery: ``[m, dim]``, other examples to search among. By default the queries search each
            other, and none finds itself.
        gallery_labels: ``[m]`` integers.
    """
    among_themselves = gallery is None or gallery is embeddings
    gallery, known = checks.gallery(embeddings, labels, gallery, gallery_labels)
    labels = labels.cpu().long()
    R = classmates(labels, known) - int(among_themselves)
    waiting = R.argsort(descending=True)[: R.count_nonzero()]
    if not len(waiting):
        raise ValueError("no query has a classmate in the gallery, other than itself")

    scores = torch.zeros(3, len(R), dtype=torch.float64)
    while len(waiting):
        k = int(R[waiting[0]]) + among_themselves
        count = max(1, RESULTS_AT_ONCE // k)
        asked, waiting = waiting[:count], waiting[count:]
        found = nearest(gallery, embeddings[asked].to(gallery.device), k).cpu()
        found = without(found, asked, k - 1) if among_themselves else found
        terms = ranking_terms(known[found] == labels[asked, None], R[asked].double())
        scores[:, asked] = torch.stack(terms)
    return Retrieval(*(Score.of(row[R > 0], labels[R > 0]) for row in scores))
