"""The nearest single example, as a rival to the nearest prototype."""

import torch
from torch import Tensor

from ..precision import full_precision
from ._episode import check_query, membership
from .distances import squared_euclidean


@full_precision
def neighbour_logits(support: Tensor, support_labels: Tensor, query: Tensor) -> Tensor:
    """Return −‖query − the class's nearest example‖², as ``[..., queries, classes]``."""
    member = membership(support, support_labels)  # [classes, supports]
    check_query(support, query)
    closeness = -squared_euclidean(query, support)  # [..., queries, supports]
    return torch.stack([closeness[..., own].amax(dim=-1) for own in member], dim=-1)
