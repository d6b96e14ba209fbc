"""A softmax and a mean along the last axis, over only the entries that a mask picks."""

import torch
from torch import Tensor


def log_softmax_where(logits: Tensor, options: Tensor) -> Tensor:
    """Return log q for a softmax among the ``options``. Any other entry has probability 0."""
    never = torch.finfo(logits.dtype).min  # as good as −∞, and makes no NaN
    return torch.where(options, logits, never).log_softmax(dim=-1)


def mean_where(values: Tensor, chosen: Tensor) -> Tensor:
    """Return the mean of each row's ``chosen`` values, or 0 if it has none."""
    weight = chosen.to(values.dtype)  # 1 or 0
    return (weight * values).sum(dim=-1) / weight.sum(dim=-1).clamp(min=1)


def logsumexp_where(values: Tensor, chosen: Tensor) -> Tensor:
    """Return log Σ exp over each row's ``chosen`` values."""
    return torch.where(chosen, values, torch.finfo(values.dtype).min).logsumexp(dim=-1)
