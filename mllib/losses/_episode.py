"""What the few-shot losses share: their distances, and the bookkeeping of an episode's labels."""

import torch
from torch import Tensor

from .. import checks
from .distances import cosine_distance, squared_euclidean

DISTANCES = {"euclidean": squared_euclidean, "cosine": cosine_distance}


def membership(support: Tensor, support_labels: Tensor) -> Tensor:
    """Return ``[classes, supports]``, true for each class's examples; labels in rising order."""
    checks.floats("support", support)
    if support.ndim < 2 or support.shape[-2] == 0:
        raise ValueError(f"support must be [supports, dim] and not empty: {list(support.shape)}")
    checks.labels("support_labels", support_labels, support.shape[-2])
    return (support_labels.unique()[:, None] == support_labels).to(support.device)


def scores(query: Tensor, targets: Tensor, distance: str, temperature: float | Tensor) -> Tensor:
    """Return −distance / τ from each query to each target, as ``[..., queries, targets]``."""
    checks.floats("query", query)
    checks.choice("distance", distance, DISTANCES)
    checks.positive(temperature=temperature)
    if query.ndim < 2 or query.shape[-1] != targets.shape[-1]:
        wanted = f"[queries, {targets.shape[-1]}]"
        raise ValueError(f"query must be {wanted} to match support, but is {list(query.shape)}")
    return -DISTANCES[distance](query, targets) / temperature


def true_columns(support_labels: Tensor, query: Tensor, query_labels: Tensor) -> Tensor:
    """Return ``[queries]``: where each query's label stands among the sorted support labels."""
    checks.matrix("query", query)
    checks.labels("query_labels", query_labels, len(query))
    checks.counts(queries=len(query))
    classes = support_labels.unique().to(query_labels.device)
    unknown = query_labels[~torch.isin(query_labels, classes)].unique().tolist()
    if unknown:
        raise ValueError(f"query_labels has classes that support_labels lacks: {unknown[:10]}")
    return torch.searchsorted(classes, query_labels.contiguous())
