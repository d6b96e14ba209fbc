"""What the few-shot losses share: the checks on an episode, and the masks made from its labels."""

import torch
from torch import Tensor

from .. import checks
from ..tracing import traced
from ._anchors import unless_refused


def check_support(support: Tensor, support_labels: Tensor) -> None:
    checks.floats("support", support)
    if support.ndim < 2 or support.shape[-2] == 0:
        raise ValueError(f"support must be [supports, dim] and not empty: {list(support.shape)}")
    checks.labels("support_labels", support_labels, support.shape[-2])


def check_query(support: Tensor, query: Tensor, temperature: float | Tensor = 1.0) -> None:
    checks.floats("query", query)
    checks.positive(temperature=temperature)
    if query.ndim < 2 or query.shape[-1] != support.shape[-1]:
        wanted = f"[queries, {support.shape[-1]}]"
        raise ValueError(f"query must be {wanted} to match support, but is {list(query.shape)}")


def membership(support: Tensor, support_labels: Tensor) -> Tensor:
    """Return ``[classes, supports]``, true for each class's examples; labels in rising order."""
    check_support(support, support_labels)
    return (support_labels.unique()[:, None] == support_labels).to(support.device)


def classmates(
    support: Tensor, support_labels: Tensor, query: Tensor, query_labels: Tensor
) -> Tensor:
    """Return ``[queries, supports]``, true where the two have the same label."""
    check_support(support, support_labels)
    checks.matrix("query", query)
    checks.labels("query_labels", query_labels, query.shape[0])
    if query.shape[0] == 0:
        raise ValueError("query must hold at least one example")
    same = query_labels.to(query.device)[:, None] == support_labels.to(query.device)
    if not traced() and not (known := same.any(dim=1)).all():
        unknown = query_labels.cpu()[~known.cpu()].unique().tolist()
        raise ValueError(f"query_labels has classes that support_labels lacks: {unknown[:10]}")
    return same


def class_masks(support_labels: Tensor, same: Tensor) -> tuple[Tensor, Tensor]:
    """Return ``[classes, supports]`` and ``[queries, classes]``: who belongs to which class.

    A traced graph cannot know the number of classes. It gets one for each support example, and all
    but the first of each label stay empty.
    """
    y = support_labels.to(same.device)
    alike = y[:, None] == y
    first = ~alike.tril(diagonal=-1).any(dim=1)
    return (alike & first[:, None], same & first) if traced() else (alike[first], same[:, first])


def mean_over_queries(terms: Tensor, same: Tensor, temperature: float | Tensor) -> Tensor:
    """Return the mean. Where a traced graph cannot refuse a query of no class, it gives NaN."""
    return unless_refused(torch.where(same.any(dim=1), terms, torch.nan).mean(), temperature)
