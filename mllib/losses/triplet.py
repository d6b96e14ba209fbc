"""The triplet loss of Schroff, Kalenichenko and Philbin (2015), with three ways to mine."""

from functools import partial

import torch
from torch import Tensor

from .. import checks
from ._blocks import mean_over_anchors, positives
from ._precision import full_precision, widest
from ._ranking import window_counts
from .distances import euclidean, squared_euclidean


def triplet_kind(to_positive: Tensor, to_negative: Tensor, margin: float) -> Tensor:
    """Return 0 for each easy triplet, 1 for a semi-hard one and 2 for a hard one.

    The two arguments are distances from the anchor, squared if the loss squares them.
    """
    return (to_negative < to_positive + margin).long() + (to_negative <= to_positive).long()


def triplet_terms(
    z: Tensor, labels: Tensor, rows: slice, margin: float | Tensor, mining: str, squared: bool
) -> tuple[Tensor, Tensor]:
    """Sum and count max(0, D²(a, p) − D²(a, n) + m) over the triplets of the anchors ``rows``."""
    D = (squared_euclidean if squared else euclidean)(z[rows], z)  # [anchors, batch]
    positive, negative = positives(labels, rows), labels[rows, None] != labels
    triplets = positive.sum(dim=1) * negative.sum(dim=1)  # [anchors]

    if mining == "hard":
        farthest_positive = torch.where(positive, D, -torch.inf).amax(dim=1)
        nearest_negative = torch.where(negative, D, torch.inf).amin(dim=1)
        hinge = (farthest_positive - nearest_negative + margin).relu()
        return hinge.sum(), triplets.count_nonzero()

    # A triplet inside the margin adds D²(a, p) + m and takes away D²(a, n). So it is enough to
    # know how often each distance plays each part.
    as_positive, as_negative = window_counts(D, positive, negative, margin, mining == "semihard")
    total = (as_positive * widest(D + margin) - as_negative * widest(D)).sum()
    return total, (triplets if mining == "all" else as_positive).sum()


@full_precision
def triplet_loss(
    embeddings: Tensor,
    labels: Tensor,
    margin: float | Tensor = 0.2,
    mining: str = "semihard",
    squared: bool = True,
) -> Tensor:
    """Return the mean of max(0, D²(a, p) − D²(a, n) + m) over the mined triplets.

    Args:
        embeddings: ``[batch, dim]``, taken as they are. The default margin suits unit vectors.
        labels: ``[batch]`` integers.
        margin: The margin m.
        mining: ``"all"`` averages over every triplet, easy ones included. ``"semihard"`` averages
            over those with D²(a, p) < D²(a, n) < D²(a, p) + m. ``"hard"`` takes one triplet for
            each anchor, its farthest positive and its nearest negative (Hermans et al., 2017).
        squared: Schroff et al. square the distances. ``False`` leaves them plain.
    """
    checks.batch(embeddings, labels)
    checks.positive(margin=margin)
    checks.choice("mining", mining, ("all", "semihard", "hard"))
    terms = partial(triplet_terms, mining=mining, squared=squared)
    return mean_over_anchors(terms, embeddings, labels, margin)
