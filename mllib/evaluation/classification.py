"""Classify with a network's own logits, or by looking up neighbours."""

from typing import Any

import torch
from torch import Tensor, nn

from .. import checks
from ..data.sources import Data
from .embedding import embed, embedded
from .lookup import look_up
from .neighbours import nearest
from .score import Score


def predict(classifier: nn.Module, images: Any) -> Tensor:
    """Return ``[n]``: the class with the largest logit for each image."""
    return _likeliest(embed(classifier, images))


def accuracy(classifier: nn.Module, test: Data) -> Score:
    """Return the share of ``test`` whose largest logit is the true class."""
    scored = embedded(classifier, test)
    guesses = _likeliest(scored.images)
    checks.columns(scored.labels, scored.images)
    return Score.of(guesses == scored.labels)


def _likeliest(logits: Tensor) -> Tensor:
    if logits.shape[1] < 2:
        raise ValueError(
            "the classifier returns one column, which may be a logit, a probability or a class. "
            "Return one logit for each class: for a single logit s, the two columns 0 and s."
        )
    return logits.argmax(dim=1)


def knn_predict(gallery: Tensor, gallery_labels: Tensor, queries: Tensor, k: int = 5) -> Tensor:
    """Return ``[queries]``: the commonest label among each query's k nearest gallery rows.

    Both sets are embeddings, ``[n, dim]``. A tied vote goes to the class with the nearest member.
    """
    checks.batch(gallery, gallery_labels)
    votes = gallery_labels.to(gallery.device, torch.long)[nearest(gallery, queries, k)]
    return _winners(votes).to(gallery_labels.dtype)


def _winners(votes: Tensor) -> Tensor:
    ranked = votes.sort(dim=1).values
    support = torch.searchsorted(ranked, votes, right=True) - torch.searchsorted(ranked, votes)
    return votes.gather(1, support.argmax(dim=1, keepdim=True)).flatten()


def knn_accuracy(encoder: nn.Module, train: Data, test: Data, k: int = 5) -> Score:
    """Return the accuracy on ``test`` of a vote among the k nearest embeddings of ``train``.

    An example that is in both sets does not vote for itself.
    """
    found = look_up(encoder, test, train, k)
    return Score.of(_winners(found.neighbours) == found.labels, found.groups)


def recall_at_k(
    encoder: nn.Module, queries: Data, gallery: Data | None = None, k: int = 1
) -> Score:
    """Return the share of queries with a classmate among their k nearest gallery images.

    With no separate ``gallery`` the queries search each other. A query that is in the gallery
    skips itself once, so a true duplicate still counts as a find. One with no classmate to find
    is left out of the mean.
    """
    found = look_up(encoder, queries, queries if gallery is None else gallery, k)
    hits, able = (found.neighbours == found.labels[:, None]).any(dim=1), found.classmates > 0
    if not able.any():
        raise ValueError("no query has a classmate in the gallery, other than itself")
    return Score.of(hits[able], found.groups[able])
