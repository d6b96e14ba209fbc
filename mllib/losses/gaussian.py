"""A Gaussian for each class, as a rival to the nearest prototype."""

import torch
from torch import Tensor

from ..precision import full_precision
from ._episode import membership
from .prototypical import prototypes


@full_precision
def gaussian_logits(
    support: Tensor, support_labels: Tensor, query: Tensor, shrinkage: float = 0.5
) -> Tensor:
    """Return each class's Gaussian log density, less a constant, as ``[..., queries, classes]``.

    A class has the mean of its examples and the covariance Σ = (1 − λ) measured + λσ²I, where
    ``measured`` is their own covariance and σ² is the mean variance of all classes and directions.
    ``shrinkage`` is λ, in (0, 1]. At 1, the nearest prototype wins.
    """
    if not 0 < shrinkage <= 1:
        raise ValueError(f"shrinkage must be above 0 and at most 1, but is {shrinkage}")
    mu = prototypes(support, support_labels)  # [..., classes, dim]
    members = enumerate(membership(support, support_labels))
    offsets = [support[..., own, :] - mu[..., c, None, :] for c, own in members]
    measured = torch.stack([x.mT @ x / x.shape[-2] for x in offsets], dim=-3)  # dim × dim each
    variance = torch.cat(offsets, dim=-2).square().mean(dim=(-2, -1))[..., None, None, None]
    variance = torch.where(variance > 0, variance, 1)  # one shot shows no spread
    identity = torch.eye(mu.shape[-1], dtype=mu.dtype, device=mu.device)
    root = torch.linalg.cholesky((1 - shrinkage) * measured + shrinkage * variance * identity)  # √Σ

    gaps = query[..., None, :, :] - mu[..., None, :]  # [..., classes, queries, dim]
    mahalanobis = torch.linalg.solve_triangular(root, gaps.mT, upper=False).square().sum(dim=-2)
    log_det = 2 * root.diagonal(dim1=-2, dim2=-1).log().sum(dim=-1, keepdim=True)
    return -0.5 * (mahalanobis + log_det).mT
