"""Classify with a network's own logits, or by looking up neighbours."""

import torch
from torch import Tensor, nn

from .. import checks
from ..data import ImageSet
from .embedding import embed
from .neighbours import nearest
from .score import Score


def predict(classifier: nn.Module, images: Tensor) -> Tensor:
    """Return ``[n]``: the class with the largest logit for each image."""
    return embed(classifier, images).argmax(dim=1)


def accuracy(classifier: nn.Module, test: ImageSet) -> Score:
    """Return the share of ``test`` whose largest logit is the true class."""
    return Score.of(predict(classifier, test.images) == test.labels.cpu())


def knn_predict(gallery: Tensor, gallery_labels: Tensor, queries: Tensor, k: int = 5) -> Tensor:
    """Return ``[queries]``: the commonest label among each query's k nearest gallery rows.

    Both sets are embeddings, ``[n, dim]``. A tied vote goes to the class with the nearest member.
    """
    checks.batch(gallery, gallery_labels)
    votes = gallery_labels.to(gallery.device)[nearest(gallery, queries, k)]  # nearest first
    ranked = votes.sort(dim=1).values
    support = torch.searchsorted(ranked, votes, right=True) - torch.searchsorted(ranked, votes)
    return votes.gather(1, support.argmax(dim=1, keepdim=True)).flatten()


def knn_accuracy(encoder: nn.Module, train: ImageSet, test: ImageSet, k: int = 5) -> Score:
    """Return the accuracy on ``test`` of a vote among the k nearest embeddings of ``train``."""
    gallery, queries = embed(encoder, train.images), embed(encoder, test.images)
    return Score.of(knn_predict(gallery, train.labels.cpu(), queries, k) == test.labels.cpu())


def recall_at_k(
    encoder: nn.Module, queries: ImageSet, gallery: ImageSet | None = None, k: int = 1
) -> Score:
    """Return the share of queries with a classmate among their k nearest gallery images.

    With no separate ``gallery`` the queries search each other. Each then skips itself by
    position, so a true duplicate still counts as a find.
    """
    z = embed(encoder, queries.images)
    if gallery is None or gallery is queries:
        found = queries.labels.cpu()[nearest(z, None, k)]
    else:
        found = gallery.labels.cpu()[nearest(embed(encoder, gallery.images), z, k)]
    return Score.of((found == queries.labels.cpu()[:, None]).any(dim=1))
