"""The multi-class N-pair loss of Sohn (2016)."""

import torch
from torch import Tensor

from .. import checks
from ._blocks import mean_over_anchors, positives
from ._precision import full_precision


def npair_terms(
    pairs: Tensor, labels: Tensor, rows: slice, temperature: float | Tensor
) -> tuple[Tensor, int]:
    """Sum and count the cross-entropies of the anchors ``rows`` picking their own partners."""
    anchors, partners = pairs.unbind(dim=1)  # [N, dim] each
    logits = anchors[rows] @ partners.T / temperature  # [anchors, N]
    logits = logits.masked_fill(positives(labels, rows), -torch.inf)  # a classmate is no negative
    loss = -logits.log_softmax(dim=1).diagonal(rows.start)  # anchor i's answer is partner i
    return loss.sum(), len(loss)


@full_precision
def npair_loss(embeddings: Tensor, labels: Tensor, temperature: float | Tensor = 1.0) -> Tensor:
    """Return the mean cross-entropy of each anchor picking its partner among all partners.

    Sohn's batch has two examples a class: here the first is the anchor and the second its
    partner. In a larger class the third pairs with the fourth and so on, and one left over is
    unused. The paper's separate penalty on the lengths of the embeddings is not included.

    Args:
        embeddings: ``[batch, dim]``, compared by plain inner products.
        labels: ``[batch]`` integers.
        temperature: τ, which divides the inner products. The paper has 1; unit vectors need less.
    """
    checks.batch(embeddings, labels)
    checks.positive(temperature=temperature)
    index = _pair_up(labels)
    pairs = embeddings[index.to(embeddings.device)]
    return mean_over_anchors(npair_terms, pairs, labels[index[:, 0]], temperature)


def _pair_up(labels: Tensor) -> Tensor:
    """Return ``[N, 2]`` positions in the batch: each anchor and its partner."""
    ranked, order = labels.long().sort(stable=True)
    place = torch.arange(len(ranked), device=labels.device) - torch.searchsorted(ranked, ranked)
    second = (place % 2 == 1).nonzero().flatten()
    return torch.stack([order[second - 1], order[second]], dim=1)
