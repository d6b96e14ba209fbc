"""Prototypical networks (Snell, Swersky and Zemel, 2017)."""

from collections.abc import Callable

from torch import Tensor

from ..precision import full_precision
from . import distances
from ._episode import check_query, check_support, class_masks, classmates, mean_over_queries
from .masked import log_softmax_where, mean_where


def class_means(support: Tensor, member: Tensor) -> Tensor:
    """Return μ, [classes, dim]. ``member`` is [classes, supports], true for each class's own."""
    return member.to(support.dtype) @ support / member.sum(dim=1, keepdim=True).clamp(min=1)


def prototypical_terms(
    support: Tensor,
    member: Tensor,
    query: Tensor,
    answer: Tensor,
    distance: Callable[[Tensor, Tensor], Tensor],
    temperature: float | Tensor,
) -> Tensor:
    """Return each query's loss. ``answer`` is [queries, classes], true for its own class."""
    logits = -distance(query, class_means(support, member)) / temperature
    log_q = log_softmax_where(logits, member.any(dim=1))  # a class with no example is no option
    return -mean_where(log_q, answer)


@full_precision
def prototypes(support: Tensor, support_labels: Tensor) -> Tensor:
    """Return each class's mean, ``[..., classes, dim]``, in rising order of label."""
    check_support(support, support_labels)
    # This is class_means with no mask, whose size would grow with the square of the classes.
    _, row, sizes = support_labels.to(support.device).unique(
        return_inverse=True, return_counts=True
    )
    totals = support.new_zeros(*support.shape[:-2], len(sizes), support.shape[-1])
    return totals.index_add(-2, row, support) / sizes[:, None]


@full_precision
def prototype_logits(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    distance: str = "euclidean",
    temperature: float | Tensor = 1.0,
    squared: bool = True,
) -> Tensor:
    """Return −distance(query, prototype) / τ, as ``[..., queries, classes]``.

    The arguments are those of ``prototypical_loss``.
    """
    mu = prototypes(support, support_labels)
    check_query(support, query, temperature)
    return -distances.named(distance, squared)(query, mu) / temperature


@full_precision
def prototypical_loss(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    query_labels: Tensor,
    distance: str = "euclidean",
    temperature: float | Tensor = 1.0,
    squared: bool = True,
) -> Tensor:
    """Return the mean cross-entropy of the queries over their distances to the prototypes.

    Args:
        support: ``[supports, dim]`` embeddings.
        support_labels: ``[supports]`` integers, in any order, with any count per class.
        query: ``[queries, dim]`` embeddings.
        query_labels: ``[queries]``, each of them among the support labels.
        distance: ``"euclidean"``, or ``"cosine"`` for 1 − cos.
        temperature: τ. Cosine needs a small one: 0.05 scales it by 20.
        squared: Square a Euclidean distance, as Snell et al. do.
    """
    same = classmates(support, support_labels, query, query_labels)
    check_query(support, query, temperature)
    member, answer = class_masks(support_labels, same)
    measure = distances.named(distance, squared)
    terms = prototypical_terms(support, member, query, answer, measure, temperature)
    return mean_over_queries(terms, same, temperature)
