"""A few numbers for each example, which tell it from another but forgive rounding."""

import torch
from torch import Tensor


@torch.no_grad()
def shadows(x: Tensor, directions: int) -> Tensor:
    """Return ``[rows, 1 + directions]``: a row's length, then its shadows on fixed directions."""
    rows = torch.atleast_1d(x).cpu().unsqueeze(-1).flatten(1)
    u = torch.rand(rows.shape[1], directions, generator=torch.Generator().manual_seed(0)) - 0.5
    u = (u + u.sign() / 2).double()  # no entry is near 0, so every column counts
    parts = (part.double().nan_to_num(0, 1e9, -1e9) for part in rows.split(1024))
    return torch.cat([torch.cat([p.norm(dim=1, keepdim=True), p @ u], dim=1) for p in parts])
