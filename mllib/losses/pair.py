"""The pair loss of Hadsell, Chopra and LeCun (2006)."""

from functools import partial

import torch
from torch import Tensor

from .. import checks
from ._blocks import as_numbers, mean_over_anchors
from ._precision import full_precision
from .distances import cosine_distance, euclidean

DISTANCES = {"euclidean": euclidean, "cosine": cosine_distance}


def strain(D: Tensor, similar: Tensor, margin: float | Tensor) -> Tensor:
    """Return D for each similar pair, and max(0, m − D) for each other."""
    squeeze = (margin - D).relu_()
    return torch.lerp(squeeze, D, as_numbers(similar, D))  # a quick where(similar, D, squeeze)


def spring_energy(D: Tensor, similar: Tensor, margin: float | Tensor) -> Tensor:
    """Return ½D² for each similar pair and ½max(0, m − D)² for each other, shaped like ``D``."""
    return 0.5 * strain(D, similar, margin).square()


def pair_terms(
    z: Tensor, labels: Tensor, rows: slice, margin: float | Tensor, distance: str
) -> tuple[Tensor, int]:
    """Sum and count the energies of the pairs i < j, for the anchors i in ``rows``."""
    onwards = slice(rows.start, None)
    D = DISTANCES[distance](z[rows], z[onwards])  # [anchors, others]
    similar = labels[rows, None] == labels[onwards]
    x = strain(D, similar, margin).triu(diagonal=1).flatten()  # triu keeps the pairs i < j
    anchors, others = D.shape
    return 0.5 * x.dot(x), anchors * others - anchors * (anchors + 1) // 2


@full_precision
def contrastive_loss(
    embeddings: Tensor, labels: Tensor, margin: float | Tensor = 1.0, distance: str = "euclidean"
) -> Tensor:
    """Return Hadsell's loss, averaged over all pairs of the batch.

    Args:
        embeddings: ``[batch, dim]``. Euclidean distance takes them as they are, unnormalised.
        labels: ``[batch]`` integers. Two examples are similar if their labels are equal.
        margin: m, the distance beyond which a dissimilar pair costs nothing.
        distance: ``"euclidean"``, or ``"cosine"`` for 1 − cos.
    """
    checks.batch(embeddings, labels)
    checks.positive(margin=margin)
    checks.choice("distance", distance, DISTANCES)
    return mean_over_anchors(partial(pair_terms, distance=distance), embeddings, labels, margin)


@full_precision
def contrastive_pair_loss(
    first: Tensor,
    second: Tensor,
    similar: Tensor,
    margin: float | Tensor = 1.0,
    distance: str = "euclidean",
) -> Tensor:
    """Return Hadsell's loss, averaged over the pairs ``(first[i], second[i])``.

    Args:
        first: ``[pairs, dim]``.
        second: ``[pairs, dim]``.
        similar: ``[pairs]`` booleans. Numbers are refused: the paper's Y = 0 means similar, and
            much of the code in circulation means the opposite.
        margin: The margin m.
        distance: ``"euclidean"`` or ``"cosine"``.
    """
    checks.matrix("first", first)
    checks.matrix("second", second)
    if first.shape != second.shape:
        raise ValueError(f"first is {list(first.shape)}, but second is {list(second.shape)}")
    checks.tensor("similar", similar)
    if similar.dtype != torch.bool:
        raise TypeError(f"similar must hold booleans, True for a similar pair, not {similar.dtype}")
    checks.labels("similar", similar, len(first))
    checks.positive(margin=margin)
    checks.choice("distance", distance, DISTANCES)
    D = DISTANCES[distance](first[:, None], second[:, None]).flatten()  # [pairs]
    return spring_energy(D, similar.to(D.device), margin).sum() / max(len(D), 1)
