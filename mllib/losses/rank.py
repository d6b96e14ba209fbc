"""Rank-N-Contrast (Zha, Cao, Son, Yang and Katabi, 2023), for targets that are numbers."""

import torch
from torch import Tensor

from .. import checks
from .._fast.ranks import sorted_ranks
from ..precision import full_precision
from ._anchors import mean_over_anchors, others
from .distances import euclidean
from .masked import logsumexp_where


def rank_terms(
    D: Tensor, gap: Tensor, other: Tensor, temperature: float | Tensor
) -> tuple[Tensor, Tensor]:
    """Return the loss of each pair (i, j), and which count. Matrices are [anchors, batch]."""
    logits = -D / temperature
    crowd = other[:, None, :] & (gap[:, None, :] >= gap[:, :, None])  # [i, j, k]: is k in R(i, j)?
    loss = logsumexp_where(logits[:, None, :], crowd) - logits
    return torch.where(other, loss, 0), other


@full_precision
def rank_n_contrast_loss(
    embeddings: Tensor, targets: Tensor, temperature: float | Tensor = 2.0
) -> Tensor:
    """Return the Rank-N-Contrast loss, averaged over all ordered pairs of the batch.

    Args:
        embeddings: ``[batch, dim]``, compared by plain Euclidean distance.
        targets: ``[batch]`` or ``[batch, outputs]``. Their gaps are summed over the outputs.
        temperature: τ. The paper's 2 suits embeddings whose length is free.
    """
    checks.matrix("embeddings", embeddings)
    checks.tensor("targets", targets)
    checks.positive(temperature=temperature)
    if targets.ndim not in (1, 2) or targets.shape[0] != embeddings.shape[0]:
        wanted = f"[{len(embeddings)}] or [{len(embeddings)}, outputs]"
        raise ValueError(f"targets must have shape {wanted}, but has {list(targets.shape)}")
    targets = targets.detach() if targets.is_floating_point() else targets.long()
    if embeddings.is_mps or not targets.is_floating_point():
        targets = (targets - targets[:1]).float()  # float32 would blur the gaps of large targets
    checks.finite("targets", targets)
    y = (targets[:, None] if targets.ndim == 1 else targets).to(embeddings.device)

    def gaps(rows: slice, columns: slice) -> tuple[Tensor, Tensor]:
        return (y[rows, None] - y[columns]).abs().sum(dim=2), others(y, rows, columns)

    z = embeddings
    return mean_over_anchors(rank_terms, euclidean, gaps, z, z, temperature, sorting=sorted_ranks)
