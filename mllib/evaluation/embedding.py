"""Compute embeddings, and flatten them into the plane."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from .. import checks
from ..data import ImageSet
from ..runtime import Device, evaluating, pick_device, placed


def embed(
    encoder: nn.Module, images: Tensor, batch_size: int = 256, device: Device = None
) -> Tensor:
    """Return ``[n, dim]`` on the CPU. No image affects another image's embedding.

    Pass ``nn.Flatten()`` as the encoder to get raw pixels.
    """
    checks.floats("images", images)
    checks.counts(batch_size=batch_size)
    device = pick_device(device)
    with placed(encoder, device), evaluating(encoder):
        parts = [encoder(batch.to(device)).flatten(1) for batch in images.split(batch_size)]
    embeddings = torch.cat(parts).cpu()
    checks.finite("the encoder's outputs", embeddings)
    return embeddings


def embedded(encoder: nn.Module, dataset: ImageSet) -> ImageSet:
    """Return the set with embeddings in place of its images, for several scores to share.

    Score it with ``nn.Identity()`` as the encoder.
    """
    return replace(dataset, images=embed(encoder, dataset.images))


def principal_components(embeddings: Tensor) -> Tensor:
    """Return ``[n, 2]``: the centred embeddings along their two directions of most variance."""
    checks.matrix("embeddings", embeddings)
    centred = embeddings.detach().cpu().double()
    centred = centred - centred.mean(dim=0)
    directions = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -2:].flip(1)
    directions *= directions.gather(0, directions.abs().argmax(dim=0, keepdim=True)).sign()
    return (centred @ directions).float()


def align(points: Tensor, reference: Tensor) -> Tensor:
    """Centre ``points`` ``[n, 2]``, then turn or mirror them to lie closest to ``reference``.

    Distances do not change. This keeps a series of pictures from spinning or flipping.
    """
    points = points - points.mean(dim=0)
    u, _, vt = torch.linalg.svd(points.T @ (reference - reference.mean(dim=0)))
    return points @ u @ vt
