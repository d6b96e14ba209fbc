"""Search one labelled set with another, so that no example ever finds itself."""

from collections.abc import Iterator
from typing import NamedTuple

import scipy
import torch
from torch import Tensor, nn

from .. import checks, inputs
from ..data.sources import Batch, Data, class_labels, source
from ..shadows import shadows
from .embedding import embed_batches
from .neighbours import nearest, without

# Two inputs are one if they differ by less than these shares of their length, and of the spread.
OF_LENGTH, OF_SPREAD = 2e-6, 1e-3


class Found(NamedTuple):
    """What each query found."""

    labels: Tensor  # [queries], their own
    neighbours: Tensor  # [queries, k], the labels of the nearest, in order
    classmates: Tensor  # [queries], how many there were to find
    groups: Tensor  # [queries], equal for those whose luck is tied together


class _Set(NamedTuple):
    z: Tensor
    labels: Tensor
    shadows: Tensor


def look_up(encoder: nn.Module, queries: Data, gallery: Data, k: int) -> Found:
    """A query skips one gallery example that has its own input and label. Other twins count."""
    asked = _embedded(encoder, queries)
    known = asked if gallery is queries else _embedded(encoder, gallery)
    checks.counts(k=k)
    rows = nearest(known.z, asked.z, k + (k < len(known.z)))
    itself = _own_rows(asked, known)
    if k == len(known.z) and (itself >= 0).any():
        raise ValueError(f"k is {k}, but the gallery offers only {k - 1} neighbours")
    rows = without(rows, itself, k)

    to_find = classmates(asked.labels, known.labels) - (itself >= 0).long()
    return Found(asked.labels, known.labels[rows], to_find, _groups(itself, rows[:, 0]))


def classmates(labels: Tensor, known: Tensor) -> Tensor:
    """Return how often each of ``labels`` occurs in ``known``."""
    ranked, labels = known.sort().values, labels.contiguous()
    return torch.searchsorted(ranked, labels, right=True) - torch.searchsorted(ranked, labels)


def _embedded(encoder: nn.Module, examples: Data) -> _Set:
    cast = []

    def noted() -> Iterator[Batch]:
        for x, y in source(examples).whole():
            cast.append(_shadows_of(x, len(class_labels(y))))
            yield x, y

    z, labels = embed_batches(encoder, noted())
    return _Set(z, torch.cat(labels).cpu().long(), torch.cat(cast))


def _shadows_of(x: object, count: int) -> Tensor:
    """Return ``[count, 3]`` for one batch of inputs, of any kind."""
    total = torch.zeros(count, 3, dtype=torch.float64)
    for weight, part in enumerate(inputs.tensors(x), start=1):
        if part.shape[:1] == (count,):
            total += weight**0.5 * shadows(part, 2)
    words = [leaf for leaf in inputs.leaves(x) if isinstance(leaf, str)]
    for i, word in enumerate(words):
        total[i % count] += shadows(torch.tensor([list(word.encode())]), 2)[0]
    return total


def _own_rows(asked: _Set, known: _Set) -> Tensor:
    """Return each query's own position in the gallery, or −1 if it is not there."""
    if asked is known:
        return torch.arange(len(asked.z))
    size = known.shadows[:, 0].median() + 1e-300  # one more column keeps the classes apart
    a, b = (torch.cat([x.shadows, size * x.labels[:, None]], dim=1) for x in (asked, known))
    twin = torch.as_tensor(scipy.spatial.KDTree(b.numpy()).query(a.numpy())[1])
    spread = (known.shadows - known.shadows.median(dim=0).values).norm(dim=1).median()
    allowed = (OF_LENGTH * a[:, 0]).clamp(max=OF_SPREAD * spread) + 1e-13 * a[:, 0]
    same = (a - b[twin]).abs().amax(dim=1) <= allowed
    return torch.where(same & known.shadows.any(), twin, -1)  # inputs of other kinds cast no shadow


def _groups(itself: Tensor, first: Tensor) -> Tensor:
    """Queries that find one another succeed or fail together: join them into groups."""
    count, inside = len(itself), itself >= 0
    size = count + int(max(itself.max(), first.max())) + 1
    query = torch.arange(count)[inside].repeat(2)
    row = count + torch.cat([itself[inside], first[inside]])
    links = scipy.sparse.coo_array(([1] * len(row), (query.numpy(), row.numpy())), (size, size))
    _, groups = scipy.sparse.csgraph.connected_components(links, directed=False)
    return torch.as_tensor(groups[:count])
