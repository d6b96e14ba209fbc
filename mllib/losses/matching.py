"""Matching Networks (Vinyals et al., 2016), without the optional full-context embeddings."""

import torch
from torch import Tensor

from ..precision import full_precision
from . import distances
from ._episode import check_query, classmates, mean_over_queries, membership
from .masked import logsumexp_where


def matching_terms(D: Tensor, same: Tensor, temperature: float | Tensor) -> Tensor:
    """Return each query's loss. Matrices are [queries, supports]; ``same`` marks its classmates."""
    log_attention = (-D / temperature).log_softmax(dim=1)
    return -logsumexp_where(log_attention, same)


@full_precision
def matching_loss(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    query_labels: Tensor,
    distance: str = "cosine",
    temperature: float | Tensor = 1.0,
    squared: bool = True,
) -> Tensor:
    """Return the mean of −log(attention on the true class). Arguments as ``prototypical_loss``."""
    same = classmates(support, support_labels, query, query_labels)
    check_query(support, query, temperature)
    D = distances.named(distance, squared)(query, support)
    return mean_over_queries(matching_terms(D, same, temperature), same, temperature)


@full_precision
def matching_log_probabilities(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    distance: str = "cosine",
    temperature: float | Tensor = 1.0,
    squared: bool = True,
) -> Tensor:
    """Return ``[queries, classes]``: the log of the attention that each class's examples get."""
    member = membership(support, support_labels)  # [classes, supports]
    check_query(support, query, temperature)
    D = distances.named(distance, squared)(query, support)
    return _log_sum_by_class((-D / temperature).log_softmax(dim=-1), member)


def _log_sum_by_class(logs: Tensor, member: Tensor) -> Tensor:
    """Take out each class's largest term first, so that a far-off class does not round to 0."""
    column = member.byte().argmax(dim=0)  # [supports], each one's class
    peak = logs.new_full((*logs.shape[:-1], len(member)), -torch.inf)
    peak = peak.scatter_reduce(-1, column.expand_as(logs), logs.detach(), "amax")
    return peak + ((logs - peak[..., column]).exp() @ member.T.to(logs.dtype)).log()
