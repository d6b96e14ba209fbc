"""The shape of an embedding, as a few numbers. All take ``[n, dim]`` embeddings."""

import math

import torch
from torch import Tensor

from .. import checks
from ..losses import euclidean, squared_euclidean
from ..sphere import unit

MOST_ROWS_FOR_PAIRS = 20_000


def _by_class(z: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return each class's size, the squared length of its mean, and its rows' mean one."""
    _, row, sizes = labels.cpu().unique(return_inverse=True, return_counts=True)
    totals = z.new_zeros(len(sizes), z.shape[1]).index_add_(0, row, z)
    return sizes, (totals.norm(dim=1) / sizes) ** 2, row.bincount(z.norm(dim=1) ** 2) / sizes


def tightness(embeddings: Tensor, labels: Tensor) -> float:
    """Return the share of the variance that lies between classes, not within them.

    It is 1 when each class is a single point and 0 when all classes have the same mean, as they
    do after a collapse. Rescaling the embeddings does not change it.
    """
    checks.batch(embeddings, labels)
    checks.finite("embeddings", embeddings)
    z = embeddings.detach().to("cpu", copy=True).double()
    sizes, of_mean, of_rows = _by_class(z.sub_(z[0].clone()).sub_(z.mean(dim=0)), labels)
    between, total = (sizes * of_mean).sum(), (sizes * of_rows).sum()
    return (between / total).item() if total > 0 else 0.0


def alignment(embeddings: Tensor, labels: Tensor) -> float:
    """Return the mean squared distance between classmates on the unit sphere. Lower is closer.

    This is the measure of Wang and Isola (2020), with classmates as the positive pairs.
    """
    checks.batch(embeddings, labels)
    checks.finite("embeddings", embeddings)
    z = unit(embeddings.detach().cpu().double())
    sizes, of_mean, of_rows = _by_class(z, labels)
    if (sizes == 1).all():
        raise ValueError("alignment needs two examples with the same label")
    # Over a class of n points, Σᵢⱼ ‖zᵢ − zⱼ‖² = 2n Σᵢ ‖zᵢ − mean‖².
    variances = (of_rows - of_mean).clamp(min=0)
    return ((2 * sizes**2 * variances).sum() / (sizes * (sizes - 1)).sum()).item()


def uniformity(embeddings: Tensor) -> float:
    """Return log mean exp(−2D²) over pairs on the unit sphere (Wang and Isola, 2020).

    It is 0 after a collapse, and falls towards −4 as the points spread out evenly.
    """
    checks.matrix("embeddings", embeddings)
    checks.finite("embeddings", embeddings)
    z, n = unit(embeddings.detach().cpu().double()), len(embeddings)
    if n < 2:
        raise ValueError(f"uniformity needs at least two embeddings, but got {n}")
    total = sum((-2 * squared_euclidean(rows, z)).exp().sum() for rows in z.split(256))
    return math.log((total - n) / (n * (n - 1)))  # each point met itself once, at distance 0


def pair_distances(embeddings: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distance of each pair i < j, and whether it shares a label (n ≤ 20,000)."""
    checks.batch(embeddings, labels)
    if len(labels) > MOST_ROWS_FOR_PAIRS:
        raise ValueError(f"{len(labels):,} embeddings exceed the limit of {MOST_ROWS_FOR_PAIRS:,}")
    z, labels = embeddings.detach().cpu(), labels.cpu()
    distances, similar = [], []
    for i in range(0, len(z), 256):
        D = euclidean(z[i : i + 256], z[i:])
        later = torch.ones_like(D, dtype=torch.bool).triu(diagonal=1)
        distances.append(D[later])
        similar.append((labels[i : i + 256, None] == labels[i:])[later])
    return torch.cat(distances), torch.cat(similar)
