"""Rank-N-Contrast (Zha, Cao, Son, Yang and Katabi, 2023), for targets that are numbers."""

import torch
from torch import Tensor

from .. import checks
from ._blocks import mean_over_anchors
from ._precision import full_precision
from .distances import euclidean


def rank_terms(
    z: Tensor, targets: Tensor, rows: slice, temperature: float | Tensor
) -> tuple[Tensor, int]:
    """Sum and count the losses of anchors i picking j among the k with |yᵢ − yₖ| ≥ |yᵢ − yⱼ|."""
    nearness = -(targets[rows, None] - targets).abs().sum(dim=2)  # [anchors, batch]
    nearness.diagonal(rows.start).fill_(torch.inf)  # the anchor sorts last, and is cut off
    nearness, order = (x[:, :-1].contiguous() for x in nearness.sort(dim=1))  # farthest first
    logits = -euclidean(z[rows], z).gather(1, order) / temperature
    last_rival = torch.searchsorted(nearness, nearness, right=True) - 1  # ties are rivals too
    loss = logits.logcumsumexp(dim=1).gather(1, last_rival) - logits
    return loss.sum(), loss.numel()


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
    if targets.ndim not in (1, 2) or len(targets) != len(embeddings):
        wanted = f"[{len(embeddings)}] or [{len(embeddings)}, outputs]"
        raise ValueError(f"targets must have shape {wanted}, but has {list(targets.shape)}")
    targets = targets.detach() if targets.is_floating_point() else targets.long()
    if embeddings.is_mps or not targets.is_floating_point():
        targets = (targets - targets[:1]).float()  # float32 would blur the gaps of large targets
    checks.finite("targets", targets)
    columns = targets[:, None] if targets.ndim == 1 else targets
    return mean_over_anchors(rank_terms, embeddings, columns, temperature)
