"""SupCon (Khosla et al., 2020) and its label-free special case, NT-Xent (Chen et al., 2020)."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import checks
from ._blocks import as_numbers, mean_over_anchors, positives
from ._precision import full_precision


def supcon_terms(
    z: Tensor, labels: Tensor, rows: slice, temperature: float | Tensor, variant: str
) -> tuple[Tensor, Tensor]:
    """Sum and count the losses of the anchors ``rows`` that have a positive; ‖z‖ is 1."""
    never = torch.finfo(z.dtype).min  # a logit whose probability is 0
    logits = (z[rows] / temperature) @ z.T  # [anchors, batch]
    logits.diagonal(rows.start).fill_(never)  # an anchor is not its own option
    log_q = logits.log_softmax(dim=1)

    P = as_numbers(positives(labels, rows), z)  # 1 for each positive, else 0
    size = P.sum(dim=1)  # |P(i)|
    if variant == "out":  # the mean of the logs
        loss = -(P * log_q).sum(dim=1) / size.clamp_min(1)
    else:  # the log of the mean
        loss = size.log() - log_q.masked_fill(P == 0, never).logsumexp(dim=1)
        loss = torch.where(size > 0, loss, 0)
    return loss.sum(), size.count_nonzero()


@full_precision
def supcon_loss(
    embeddings: Tensor,
    labels: Tensor | None = None,
    temperature: float | Tensor = 0.1,
    variant: str = "out",
) -> Tensor:
    """Return the supervised contrastive loss, averaged over the anchors that have a positive.

    Args:
        embeddings: ``[batch, dim]`` or ``[batch, views, dim]``. They are normalised here.
        labels: ``[batch]`` integers. Without them each image is a class of its own, which is
            NT-Xent and needs at least two views.
        temperature: τ. There is no ``base_temperature`` factor.
        variant: ``"out"`` averages outside the logarithm, as the paper advises; ``"in"``, inside.
    """
    checks.floats("embeddings", embeddings)
    checks.positive(temperature=temperature)
    checks.choice("variant", variant, ("out", "in"))
    shape = list(embeddings.shape)
    if len(shape) not in (2, 3):
        raise ValueError(f"embeddings must be [batch, dim] or [batch, views, dim], but are {shape}")
    views = shape[1] if len(shape) == 3 else 1
    if labels is None:
        if views < 2:
            raise ValueError(f"without labels, embeddings need two views or more, but are {shape}")
        labels = torch.arange(len(embeddings))
    checks.labels("labels", labels, len(embeddings))

    z = F.normalize(embeddings.flatten(end_dim=-2), dim=1)
    terms = partial(supcon_terms, variant=variant)
    labels = labels.repeat_interleave(views) if views > 1 else labels
    return mean_over_anchors(terms, z, labels, temperature)


def nt_xent_loss(embeddings: Tensor, temperature: float | Tensor = 0.1) -> Tensor:
    """Return SimCLR's loss for ``[batch, views, dim]``: SupCon with each image its own class."""
    return supcon_loss(embeddings, None, temperature)
