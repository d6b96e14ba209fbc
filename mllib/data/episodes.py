"""Few-shot episodes, sampled many at a time as positions in a data set."""

from typing import NamedTuple

import torch
from torch import Tensor

from .. import checks
from ..runtime import seeded
from .image_set import ImageSet


class Episode(NamedTuple):
    """One small classification task. Its classes are numbered from 0, and listed class by class.

    Args:
        support: ``[ways × shots, ...]``, the examples to learn from.
        support_labels: ``[ways × shots]``.
        query: ``[ways × queries, ...]``, the examples to classify.
        query_labels: ``[ways × queries]``.
    """

    support: Tensor
    support_labels: Tensor
    query: Tensor
    query_labels: Tensor


class EpisodeSampler:
    """Draws ``ways`` classes, then ``shots + queries`` different examples of each."""

    def __init__(self, dataset: ImageSet, ways: int, shots: int, queries: int) -> None:
        checks.counts(ways=ways, shots=shots, queries=queries)
        labels = dataset.labels.cpu()
        classes, sizes = labels.unique(return_counts=True)
        if not 2 <= ways <= len(classes):
            raise ValueError(f"ways is {ways}, but must be from 2 to the {len(classes)} classes")
        if shots + queries > sizes.min():
            raise ValueError(
                f"{shots} shots + {queries} queries need {shots + queries} examples of each class, "
                f"but class {classes[sizes.argmin()]} has {sizes.min()}"
            )
        self.dataset, self.ways, self.shots, self.queries = dataset, ways, shots, queries
        self._by_class = labels.argsort(stable=True)
        self._sizes, self._starts = sizes, sizes.cumsum(dim=0) - sizes

    def positions(self, episodes: int) -> Tensor:
        """Return ``[episodes, ways, shots + queries]`` random positions in the data set."""
        classes = torch.rand(episodes, len(self._sizes)).topk(self.ways).indices
        sizes = self._sizes[classes, None]
        lottery = torch.rand(episodes, self.ways, int(sizes.max()))
        lottery.masked_fill_(torch.arange(lottery.shape[2]) >= sizes, -1)
        within = lottery.topk(self.shots + self.queries).indices
        return self._by_class[self._starts[classes, None] + within]

    def divide(self, examples: Tensor, dim: int = 0) -> Episode:
        """Divide ``examples``, whose axes from ``dim`` on are ``[ways, shots + queries, ...]``."""
        support, query = examples.split([self.shots, self.queries], dim=dim + 1)
        classes = torch.arange(self.ways, device=examples.device)
        return Episode(
            support.flatten(dim, dim + 1),
            classes.repeat_interleave(self.shots),
            query.flatten(dim, dim + 1),
            classes.repeat_interleave(self.queries),
        )

    def episode(self, seed: int = 0) -> Episode:
        """Return one episode of images."""
        with seeded(seed):
            return self.divide(self.dataset.images[self.positions(1)[0]])
