"""One forward and backward pass of each loss, against pytorch-metric-learning."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from pytorch_metric_learning import distances, miners, reducers
from pytorch_metric_learning import losses as peer
from torch import Tensor

from mllib import losses

from .measure import DEVICE, Contest

PLAIN = distances.LpDistance(normalize_embeddings=False)
SQUARED = distances.LpDistance(normalize_embeddings=False, power=2)
_MINER = miners.TripletMarginMiner(0.2, "semihard", distance=SQUARED)
_TRIPLET = peer.TripletMarginLoss(0.2, distance=SQUARED, reducer=reducers.MeanReducer())

PAIRS: dict[str, tuple[Any, Any, tuple[int, ...]]] = {
    "SupCon": (losses.supcon_loss, peer.SupConLoss(0.1), (32, 256, 1024, 4096)),
    "Pair loss": (
        losses.contrastive_loss,
        peer.ContrastiveLoss(distance=PLAIN),
        (32, 256, 1024, 4096),
    ),
    "Triplet loss": (
        losses.triplet_loss,
        lambda z, y: _TRIPLET(z, y, _MINER(z, y)),
        (32, 256, 1024),
    ),
}


def _batch(size: int, dim: int = 128) -> tuple[Tensor, Tensor]:
    """Unit vectors in ten loose clusters, so that some pairs are inside the margin and some not."""
    generator = torch.Generator().manual_seed(size)
    labels = torch.randint(10, (size,), generator=generator)
    noise = torch.randn(size + 10, dim, generator=generator)
    z = F.normalize(1 + 0.3 * noise[labels] + noise[10:])
    return z.to(DEVICE).requires_grad_(), labels.to(DEVICE)


def _both_passes(loss: Callable[..., Tensor], z: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    value = loss(z, labels)
    return value.detach(), torch.autograd.grad(value, z)[0]


def _hadsell_from_the_peers_terms(z: Tensor, labels: Tensor) -> Tensor:
    """The peer averages unsquared hinges. Squaring those same terms must give our loss."""
    terms = peer.ContrastiveLoss(distance=PLAIN, reducer=reducers.DoNothingReducer())(z, labels)
    return torch.cat([terms[k]["losses"] for k in ("pos_loss", "neg_loss")]).square().mean() / 2


def _agree(name: str, batch: tuple[Tensor, Tensor], ours: Any, theirs: Any) -> None:
    if name == "Pair loss":
        theirs = _both_passes(_hadsell_from_the_peers_terms, *batch)
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine - other).norm() < 1e-3 * other.norm(), f"{name} disagrees with its peer"


def contests() -> Iterator[Contest]:
    for name, (ours, theirs, sizes) in PAIRS.items():
        wide = [] if name == "Triplet loss" else [(1024, 512)]
        for size, dim in [(size, 128) for size in sizes] + wide:
            batch = _batch(size, dim)
            yield Contest(
                f"{name}, {size:,} × {dim}",
                partial(_both_passes, ours, *batch),
                {"PML": partial(_both_passes, theirs, *batch)},
                partial(_agree, name, batch),
                rounds=max(5, 16_384 // size),
            )
    for name in ("SupCon", "Pair loss"):
        yield Contest(
            f"{name}, 32,768 × 128", partial(_both_passes, PAIRS[name][0], *_batch(32_768))
        )
