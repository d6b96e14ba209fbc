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
    by_class = [log_attention[..., examples].logsumexp(dim=-1) for examples in member]
    return torch.stack(by_class, dim=-1)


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
