"""Entropy, cross-entropy and KL divergence, in nats."""

import torch
from torch import Tensor

from .. import checks
from ..precision import full_precision
from ._anchors import unless_refused


@full_precision
def cross_entropy(p: Tensor, q: Tensor) -> Tensor:
    """Return H(p, q) = −Σ p log q for distributions ``[..., classes]``, as ``[...]``."""
    return -(p * torch.where(p > 0, q, 1).log()).sum(dim=-1)  # 0 log 0 counts as 0


def entropy(p: Tensor) -> Tensor:
    """Return H(p) = −Σ p log p for distributions ``[..., classes]``, as ``[...]``."""
    return cross_entropy(p, p)


def kl_divergence(p: Tensor, q: Tensor) -> Tensor:
    """Return KL(p ‖ q) = H(p, q) − H(p) for distributions ``[..., classes]``, as ``[...]``."""
    return cross_entropy(p, q) - entropy(p)


def cross_entropy_terms(logits: Tensor, labels: Tensor, temperature: float | Tensor) -> Tensor:
    """Return each example's loss, from logits [batch, classes] and labels [batch]."""
    log_q = (logits / temperature).log_softmax(dim=1)
    return -log_q.gather(1, labels[:, None])  # each row's entry in the column of its label


@full_precision
def cross_entropy_loss(logits: Tensor, labels: Tensor, temperature: float | Tensor = 1.0) -> Tensor:
    """Return the mean of −log softmax(logits / τ) at the true class.

    Args:
        logits: ``[batch, classes]`` raw scores, not probabilities.
        labels: ``[batch]`` class numbers, counted from 0.
        temperature: τ.
    """
    _check(logits, labels, temperature)
    terms = cross_entropy_terms(logits, labels.to(logits.device, torch.long), temperature)
    return unless_refused(terms.mean(), temperature)


def _check(logits: Tensor, labels: Tensor, temperature: float | Tensor) -> None:
    checks.matrix("logits", logits)
    checks.labels("labels", labels, logits.shape[0])
    checks.positive(temperature=temperature)
    checks.columns(labels, logits)
