"""Classify with a network's own logits, or by looking up neighbours."""

from typing import Any

import torch
from torch import Tensor, nn

from .. import checks
from ..data.sources import Data
from .embedding import embed, embedded
from .neighbours import nearest
from .score import Score


def predict(classifier: nn.Module, images: Any) -> Tensor:
    """Return ``[n]``: the class with the largest logit for each image."""
    return embed(classifier, images).argmax(dim=1)


def accuracy(classifier: nn.Module, test: Data) -> Score:
    """Return the share of ``test`` whose largest logit is the true class."""
    logits = embedded(classifier, test)
    return Score.of(logits.images.argmax(dim=1) == logits.labels)


def knn_predict(gallery: Tensor, gallery_labels: Tensor, queries: Tensor, k: int = 5) -> Tensor:
    """Return ``[queries]``: the commonest label among each query's k nearest gallery rows.

    Both sets are embeddings, ``[n, dim]``. A tied vote goes to the class with the nearest member.
    """
    checks.batch(gallery, gallery_labels)
    votes = gallery_labels.to(gallery.device)[nearest(gallery, queries, k)]  # nearest first
    ranked = votes.sort(dim=1).values
    support = torch.searchsorted(ranked, votes, right=True) - torch.searchsorted(ranked, votes)
    return votes.gather(1, support.argmax(dim=1, keepdim=True)).flatten()


def knn_accuracy(encoder: nn.Module, train: Data, test: Data, k: int = 5) -> Score:
    """Return the accuracy on ``test`` of a vote among the k nearest embeddings of ``train``."""
    gallery, queries = embedded(encoder, train), embedded(encoder, test)
    return Score.of(
        knn_predict(gallery.images, gallery.labels, queries.images, k) == queries.labels
    )


def recall_at_k(
    encoder: nn.Module, queries: Data, gallery: Data | None = None, k: int = 1
) -> Score:
    """Return the share of queries with a classmate among their k nearest gallery images.

    With no separate ``gallery`` the queries search each other. Each then skips itself by
    position, so a true duplicate still counts as a find.
    """
    asked = embedded(encoder, queries)
    if gallery is None or gallery is queries:
        found = asked.labels[nearest(asked.images, None, k)]
    else:
        known = embedded(encoder, gallery)
        found = known.labels[nearest(known.images, asked.images, k)]
    return Score.of((found == asked.labels[:, None]).any(dim=1))
