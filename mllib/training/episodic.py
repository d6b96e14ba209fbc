"""Episodic training: every step is a small few-shot task."""

from collections.abc import Callable, Iterator
from typing import Any

from torch import Tensor, nn

from .. import checks
from ..data import EpisodeSampler, ImageSet
from ..evaluation import embed
from ..losses import prototypical_loss
from .checkpoints import probe
from .history import History
from .loop import Task, fit
from .resident import Augment, Resident
from .settings import Settings

EPISODES_PER_EPOCH = 100


def train_prototypical(
    encoder: nn.Module,
    train: ImageSet,
    ways: int = 60,
    shots: int = 1,
    queries: int = 5,
    episodes: int = 300,
    *,
    loss: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor] = prototypical_loss,
    augment: Augment | None = None,
    **settings: Any,
) -> History:
    """Train ``encoder`` on random episodes. For checkpoints and monitors, 100 make an epoch.

    Args:
        encoder: Any module from a batch of images to embeddings.
        train: The labelled images.
        ways: Classes in an episode.
        shots: Support examples of each class.
        queries: Query examples of each class.
        episodes: Training steps.
        loss: A function of ``(support, support_labels, query, query_labels)``.
        augment: A function that distorts a batch, such as ``data.random_affine``.
        **settings: The fields of ``Settings``.
    """
    checks.counts(episodes=episodes)
    sampler = EpisodeSampler(train, ways, shots, queries)
    options = Settings(**settings)
    resident = Resident(train, augment, options.device)

    def batches() -> Iterator[tuple[Tensor, Tensor]]:
        for positions in sampler.positions(EPISODES_PER_EPOCH).to(resident.device):
            yield resident.take(positions.flatten())  # support and queries, in one batch

    def episode_loss(z: Tensor, _: object) -> Tensor:
        return loss(*sampler.divide(z.reshape(ways, shots + queries, -1)))

    def identity() -> dict[str, Any]:
        dim = embed(encoder, train.images[:2], device=resident.device).shape[1]
        value = episode_loss(probe(ways * (shots + queries), dim).to(resident.images), None).item()
        shape = {"ways": ways, "shots": shots, "queries": queries}
        return {**resident.identity(), **shape, "the loss on a fixed episode": value}

    return fit(
        encoder, Task(batches, episode_loss, EPISODES_PER_EPOCH, episodes, identity), options
    )
