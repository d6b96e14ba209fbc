"""Accuracy on classes that the encoder has never seen."""

import torch
from torch import nn

from .. import checks
from ..data import EpisodeSampler, ImageSet, Runs
from ..losses import prototype_logits
from ..runtime import seeded
from .embedding import embed
from .score import Score

EPISODES_AT_ONCE = 20


def few_shot_accuracy(
    encoder: nn.Module,
    test: ImageSet,
    ways: int = 5,
    shots: int = 1,
    queries: int = 5,
    episodes: int = 1000,
    distance: str = "euclidean",
    seed: int = 0,
) -> Score:
    """Return the nearest-prototype accuracy over random episodes, with its 95% interval.

    Each image that the episodes use is embedded once. The same seed gives the same episodes for
    every encoder. ``queries`` counts per class; ``distance`` is ``"euclidean"`` or ``"cosine"``.
    """
    checks.counts(episodes=episodes)
    checks.choice("distance", distance, ("euclidean", "cosine"))
    sampler = EpisodeSampler(test, ways, shots, queries)
    with seeded(seed):
        groups = torch.arange(episodes).split(EPISODES_AT_ONCE)
        positions = torch.cat([sampler.positions(len(group)) for group in groups])
    used, rows = positions.unique(return_inverse=True)
    z = embed(encoder, test.images[used])

    accuracies = []
    for group in rows.split(EPISODES_AT_ONCE):
        support, support_labels, query, query_labels = sampler.divide(z[group], dim=1)
        guesses = prototype_logits(support, support_labels, query, distance).argmax(dim=-1)
        accuracies.append((guesses == query_labels).double().mean(dim=1))
    return Score.of(torch.cat(accuracies))


def runs_accuracy(encoder: nn.Module, runs: Runs, distance: str = "euclidean") -> Score:
    """Return the accuracy on fixed one-shot tasks such as Lake's. The interval is over the runs."""
    count, ways = runs.answers.shape
    support, query = (embed(encoder, x.flatten(0, 1)).view(count, ways, -1) for x in runs[:2])
    guesses = prototype_logits(support, torch.arange(ways), query, distance).argmax(dim=-1)
    return Score.of((guesses == runs.answers).double().mean(dim=1))
