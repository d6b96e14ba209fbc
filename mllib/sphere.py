"""Put vectors on the unit sphere."""

import torch
from torch import Tensor


def unit(z: Tensor) -> Tensor:
    """Return z / ‖z‖ along the last axis. A row of zeros stays as it is, with a finite gradient."""
    length = torch.linalg.vector_norm(z, dim=-1, keepdim=True)
    return z / torch.where(length == 0, 1, length)
