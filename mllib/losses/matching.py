"""Matching Networks (Vinyals et al., 2016), without the optional full-context embeddings."""

import torch
from torch import Tensor

from ._episode import membership, scores, true_columns
from ._precision import full_precision
from .information import cross_entropy_loss


@full_precision
def matching_log_probabilities(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    distance: str = "cosine",
    temperature: float | Tensor = 1.0,
) -> Tensor:
    """Return ``[queries, classes]``: the log of the attention that each class's examples get."""
    member = membership(support, support_labels)  # [classes, supports]
    log_attention = scores(query, support, distance, temperature).log_softmax(dim=-1)
    return _log_sum_by_class(log_attention, member)


def _log_sum_by_class(logs: Tensor, member: Tensor) -> Tensor:
    """Take out each class's largest term first, so that a far-off class does not round to 0."""
    column = member.byte().argmax(dim=0)  # [supports], each one's class
    peak = logs.new_full((*logs.shape[:-1], len(member)), -torch.inf)
    peak.scatter_reduce_(-1, column.expand_as(logs), logs.detach(), "amax")
    return peak + ((logs - peak[..., column]).exp() @ member.T.to(logs.dtype)).log()


@full_precision
def matching_loss(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    query_labels: Tensor,
    distance: str = "cosine",
    temperature: float | Tensor = 1.0,
) -> Tensor:
    """Return the mean of −log(attention on the true class). Shapes as in ``prototypical_loss``."""
    log_q = matching_log_probabilities(support, support_labels, query, distance, temperature)
    return cross_entropy_loss(log_q, true_columns(support_labels, query, query_labels))
