"""Few-shot episodes, sampled many at a time as positions in a data set."""

import warnings
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import checks, inputs
from ..runtime import seeded
from .sources import Data, source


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
    """Draws ``ways`` classes, then ``shots + queries`` different examples of each.

    Classes with fewer examples than that are left out, and a warning says how many.
    """

    def __init__(self, dataset: Data, ways: int, shots: int, queries: int) -> None:
        checks.counts(ways=ways, shots=shots, queries=queries)
        self.dataset, self.ways, self.shots, self.queries = dataset, ways, shots, queries
        self._source = source(dataset)
        labels = self._source.labels
        sizes = labels.unique(return_counts=True)[1]
        large = sizes >= shots + queries
        self._check(sizes, int(large.sum()))
        self._by_class = labels.argsort(stable=True)
        self._sizes, self._starts = sizes[large], (sizes.cumsum(dim=0) - sizes)[large]

    def _check(self, sizes: Tensor, usable: int) -> None:
        if not 2 <= self.ways <= len(sizes):
            raise ValueError(f"ways is {self.ways}, but must be from 2 to the {len(sizes)} classes")
        each = self.shots + self.queries
        need = f"{self.shots} shots + {self.queries} queries need {each} examples of each class"
        if usable < self.ways:
            raise ValueError(
                f"{need}. Only {usable} classes have that many, and ways is {self.ways}; "
                f"the smallest has {sizes.min()}"
            )
        if usable < len(sizes):
            left_out = f"{len(sizes) - usable} of the {len(sizes)} classes"
            warnings.warn(f"{need}, so episodes leave out {left_out}", stacklevel=3)

    def positions(self, episodes: int) -> Tensor:
        """Return ``[episodes, ways, shots + queries]`` random positions in the data set."""
        classes = torch.rand(episodes, len(self._sizes)).topk(self.ways).indices
        sizes = self._sizes[classes, None]
        lottery = torch.rand(episodes, self.ways, int(sizes.max()))
        lottery.masked_fill_(torch.arange(lottery.shape[2]) >= sizes, -1)
        within = lottery.topk(self.shots + self.queries).indices
        return self._by_class[self._starts[classes, None] + within]

    def divide(self, examples: Any, dim: int = 0) -> Episode:
        """Divide ``examples``, whose axes from ``dim`` on are ``[ways, shots + queries, ...]``."""

        def part(start: int, count: int) -> tuple[Tensor, Tensor]:
            cut = inputs.each(lambda x: x.narrow(dim + 1, start, count), examples)
            classes = torch.arange(self.ways, device=inputs.tensors(examples)[0].device)
            joined = inputs.each(lambda x: x.flatten(dim, dim + 1), cut)
            return joined, classes.repeat_interleave(count)

        return Episode(*part(0, self.shots), *part(self.shots, self.queries))

    def episode(self, seed: int = 0) -> Episode:
        """Return one episode of images."""
        self._source.check_positions()
        with seeded(seed):
            ((images, _),) = self._source.take([self.positions(1).flatten()])
        parts = inputs.each(lambda x: x.unflatten(0, (self.ways, -1)), images)
        return self.divide(parts)
