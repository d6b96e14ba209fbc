"""Losses that can go wrong on purpose. Each is right until a keyword switches on a mistake."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .. import losses


def pair(
    z: Tensor,
    labels: Tensor,
    margin: float,
    swapped: bool = False,
    hinged: bool = True,
    power: int = 2,
    squared_distance: bool = False,
    diagonal: bool = False,
) -> Tensor:
    D = losses.euclidean(z, z)
    gap = margin - (D.square() if squared_distance else D)
    push = (gap.relu() if hinged else gap) ** power
    energy = 0.5 * torch.where((labels[:, None] == labels) ^ swapped, D.square(), push)
    return energy.mean() if diagonal else energy[torch.ones_like(D).triu(1) > 0].mean()


def triplet(
    z: Tensor,
    labels: Tensor,
    margin: float,
    easy_positive: bool = False,
    easy_negative: bool = False,
    any_negative: bool = False,
    hinged: bool = True,
) -> Tensor:
    D, same = losses.squared_euclidean(z, z), labels[:, None] == labels
    positive = (D * same).amax(dim=1)
    if easy_positive:
        positive = D.masked_fill(~same | torch.eye(len(z), dtype=torch.bool), torch.inf).amin(dim=1)
    negative = D.masked_fill(same, 0 if any_negative else torch.inf).amin(dim=1)
    if easy_negative:
        negative = (D * ~same).amax(dim=1)
    gap = positive - negative + margin
    return (gap.relu() if hinged else gap).mean()


def supcon(
    z: Tensor,
    labels: Tensor,
    temperature: float,
    self_below: bool = False,
    self_above: bool = False,
    normalised: bool = True,
    averaged: bool = True,
    negatives_only: bool = False,
    pooled: bool = False,
) -> Tensor:
    z = F.normalize(z, dim=1) if normalised else z
    logits, same = z @ z.T / temperature, labels[:, None] == labels
    itself = torch.eye(len(z), dtype=torch.bool)
    left_out = same if negatives_only else itself & (not self_below)
    log_q = logits - logits.masked_fill(left_out, -torch.inf).logsumexp(dim=1, keepdim=True)
    positive = same if self_above else same & ~itself
    if pooled:
        return -log_q[positive].mean()
    return -((log_q * positive).sum(dim=1) / (positive.sum(dim=1) if averaged else 1)).mean()


def prototypical(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    query_labels: Tensor,
    summed: bool = False,
    power: int = 2,
    sign: int = -1,
    twice: bool = False,
) -> Tensor:
    centres = losses.prototypes(support, support_labels)
    if summed:
        centres = centres * support_labels.bincount()[:, None]
    logits = sign * losses.euclidean(query, centres) ** power
    return F.cross_entropy(logits.softmax(dim=1) if twice else logits, query_labels)


def gaussian(
    support: Tensor,
    support_labels: Tensor,
    query: Tensor,
    query_labels: Tensor,
    charge: int | None = None,
    half: float = 0.5,
    summed: bool = False,
    correction: int = 0,
) -> Tensor:
    dim, centres = support.shape[1], losses.prototypes(support, support_labels)
    squares = losses.prototypes((support - centres[support_labels]).square(), support_labels)
    shots = support_labels.bincount()
    variance = squares.sum(dim=1) / (1 if summed else dim) * shots / (shots - correction)
    log_det = (dim if charge is None else charge) * variance.log()
    logits = -half * losses.squared_euclidean(query, centres) / variance - 0.5 * log_det
    return F.cross_entropy(logits, query_labels)


def rank(
    z: Tensor,
    y: Tensor,
    temperature: float,
    compare: Callable[[Tensor, Tensor], Tensor] = torch.ge,
    self_below: bool = False,
    power: int = 1,
    diagonal: bool = False,
) -> Tensor:
    logits = -(losses.euclidean(z, z) ** power) / temperature
    gap, other = (y[:, None] - y).abs(), ~torch.eye(len(y), dtype=torch.bool)
    crowd = compare(gap[:, None], gap[..., None]) & (other[:, None] | self_below)
    terms = logits[:, None].masked_fill(~crowd, -torch.inf).logsumexp(dim=2) - logits
    return terms[other | diagonal].mean()


def arcface(
    z: Tensor,
    labels: Tensor,
    directions: Tensor,
    margin: float,
    scale: float,
    on_cosine: bool = False,
    everywhere: bool = False,
) -> Tensor:
    cosines = F.normalize(z) @ F.normalize(directions).T
    harder = cosines - margin if on_cosine else losses.arcface.handicapped(cosines, margin)
    own = F.one_hot(labels, len(directions)).bool() | everywhere
    return F.cross_entropy(scale * torch.where(own, harder, cosines), labels)


def info_nce(
    first: Tensor, second: Tensor, temperature: float, share: float = 0.5, normalised: bool = True
) -> Tensor:
    a, b = (F.normalize(x) if normalised else x for x in (first, second))
    logits, answers = a @ b.T / temperature, torch.arange(len(a))
    there, back = F.cross_entropy(logits, answers), F.cross_entropy(logits.T, answers)
    return share * there + (1 - share) * back
