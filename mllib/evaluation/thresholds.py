"""Verification: accept a pair as one class if its distance is within a threshold."""

import math
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .. import checks
from ..losses import euclidean
from .lookup import classmates
from .tally import Tally, tallies

MOST_PAIRS, SIDE = 10**12, 1024


class Verification(NamedTuple):
    """How a threshold on distance divides the pairs.

    Args:
        threshold: A pair is accepted if its distance is at most this.
        true_accepts: The share of same-class pairs that are accepted.
        false_accepts: The share of the other pairs that are.
        auroc: The area under the ROC curve, which judges all thresholds at once.
    """

    threshold: float
    true_accepts: float
    false_accepts: float
    auroc: float


def verification(
    embeddings: Tensor,
    labels: Tensor,
    false_accepts: float = 1e-3,
    *,
    threshold: float | None = None,
    gallery: Tensor | None = None,
    gallery_labels: Tensor | None = None,
) -> Verification:
    """Find the laxest threshold that keeps to a rate of false accepts, over all pairs.

    Every pair counts, with its Euclidean distance rounded to float32. Memory is bounded, and time
    grows with the number of pairs, of which there may be up to 10¹².

    Args:
        embeddings: ``[n, dim]``.
        labels: ``[n]`` integers.
        false_accepts: The largest share of different-class pairs to accept.
        threshold: Judge this one, and choose none. Choose on validation classes, and pass the
            result here for the test classes.
        gallery: ``[m, dim]``. Pair each embedding with each of these, and not with one another.
        gallery_labels: ``[m]`` integers.
    """
    if not 0 <= false_accepts <= 1:
        raise ValueError(f"false_accepts must be from 0 to 1, but is {false_accepts}")
    if threshold is not None and math.isnan(threshold):
        raise ValueError("threshold must be a distance, but is NaN")
    gallery, known = checks.gallery(embeddings, labels, gallery, gallery_labels)
    checks.finite("embeddings", embeddings)
    checks.finite("the gallery's rows", gallery)
    labels = labels.cpu().long()
    same, different = _totals(labels, known, gallery is embeddings)
    if threshold is None and 0 < false_accepts * different < 1:
        told = f"{different} pairs of different classes cannot show a rate of {false_accepts:g}"
        warnings.warn(f"{told}, so expect more false accepts on new data", stacklevel=2)
    allowed = math.floor(false_accepts * different * (1 + 1e-12))
    found = tallies(partial(_pairs, embeddings, labels, gallery, known))
    threshold, true, false, ordered = _sweep(found, allowed, threshold)
    return Verification(threshold, true / same, false / different, ordered / same / different)


def _totals(labels: Tensor, known: Tensor, among_themselves: bool) -> tuple[int, int]:
    """Return the numbers of same-class pairs and of other pairs."""
    same, every = int(classmates(labels, known).sum()), len(labels) * len(known)
    if among_themselves:
        same, every = (same - len(labels)) // 2, (every - len(labels)) // 2
    if every > MOST_PAIRS:
        raise ValueError(f"there are {every:,} pairs, and the limit is {MOST_PAIRS:,}")
    if not 0 < same < every:
        raise ValueError("verification needs a pair of one class, and a pair of two classes")
    return same, every - same


def _pairs(a: Tensor, y: Tensor, b: Tensor, known: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    for i in range(0, len(a), SIDE):
        rows = a[i : i + SIDE].detach().cpu().double()
        for j in range(i if b is a else 0, len(b), SIDE):
            D = euclidean(rows, b[j : j + SIDE].detach().cpu().double())
            same = y[i : i + SIDE, None] == known[j : j + SIDE]
            if b is a and i == j:
                later = torch.ones_like(same).triu(diagonal=1)
                D, same = D[later], same[later]
            yield D, same


def _sweep(
    found: Iterable[Tally], allowed: int, threshold: float | None
) -> tuple[float, int, int, float]:
    """Return the threshold, the true and false accepts, and the AUROC before it is scaled."""
    true = false = same_so_far = different_so_far = 0
    ordered, last_accepted, first_refused = 0.0, 0.0, math.inf
    for D, same, different in found:
        nearer = same_so_far + same.cumsum() - same / 2  # a tie counts as a half
        ordered += float((different * nearer).sum())
        within = different_so_far + different.cumsum() <= allowed
        accepted = within if threshold is None else D.astype(float) <= threshold
        true, false = true + int(same[accepted].sum()), false + int(different[accepted].sum())
        last_accepted = float(np.max(D, where=accepted, initial=last_accepted))
        first_refused = float(np.min(D, where=~accepted, initial=first_refused))
        same_so_far += int(same.sum())
        different_so_far += int(different.sum())
    if threshold is None:  # midway, so that nobody's rounding moves a pair across
        threshold = (last_accepted + first_refused) / 2 if first_refused else -math.inf
    return threshold, true, false, ordered
