"""Prototypical networks (Snell, Swersky and Zemel, 2017)."""

from torch import Tensor

from ._episode import membership, scores, true_columns
from ._precision import full_precision
from .information import cross_entropy_loss


@full_precision
def prototypes(support: Tensor, support_labels: Tensor) -> Tensor:
    """Return each class's mean, ``[..., classes, dim]``, in rising order of label."""
    member = membership(support, support_labels).to(support.dtype)  # [classes, supports]
    return member @ support / member.sum(dim=1, keepdim=True)


@full_precision
def prototype_logits(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    distance: str = "euclidean",
    temperature: float | Tensor = 1.0,
) -> Tensor:
    """Return −distance(query, prototype) / τ, as ``[..., queries, classes]``."""
    return scores(query, prototypes(support, support_labels), distance, temperature)


@full_precision
def prototypical_loss(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    query_labels: Tensor,
    distance: str = "euclidean",
    temperature: float | Tensor = 1.0,
) -> Tensor:
    """Return the mean cross-entropy of the queries over their distances to the prototypes.

    Args:
        support: ``[supports, dim]`` embeddings.
        support_labels: ``[supports]`` integers, in any order, with any count per class.
        query: ``[queries, dim]`` embeddings.
        query_labels: ``[queries]``, each of them among the support labels.
        distance: ``"euclidean"``, which is squared, or ``"cosine"``.
        temperature: τ. Cosine needs a small one: 0.05 scales it by 20.
    """
    logits = prototype_logits(support, support_labels, query, distance, temperature)
    return cross_entropy_loss(logits, true_columns(support_labels, query, query_labels))
