"""Find the label in an item of a torch ``Dataset``, and all its labels without reading it all."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import ConcatDataset, Subset

LABEL_KEYS = ("label", "labels")


def divided(batch: Any) -> tuple[Any, Any]:
    """Return the inputs and the labels of a batch, or ``None`` for labels that it lacks.

    The labels are the last of a tuple, or a dict's ``"label"`` or ``"labels"``.
    """
    if isinstance(batch, Mapping):
        key = next((key for key in LABEL_KEYS if key in batch), None)
        return {name: part for name, part in batch.items() if name != key}, batch.get(key)
    if not isinstance(batch, tuple | list) or all(isinstance(x, str) for x in batch):
        return batch, None
    if len(batch) == 1:
        return batch[0], None
    return batch[0] if len(batch) == 2 else tuple(batch[:-1]), batch[-1]


def are_classes(labels: Any) -> bool:
    return isinstance(labels, Tensor) and labels.ndim == 1 and not labels.is_floating_point()


def listed(dataset: Any) -> Tensor | None:
    """Return the labels that a data set keeps in ``targets`` or ``labels``, as torchvision's do."""
    if isinstance(dataset, Subset):
        whole = listed(dataset.dataset)
        return None if whole is None else whole[torch.as_tensor(dataset.indices, dtype=torch.long)]
    if isinstance(dataset, ConcatDataset):
        parts: list[Any] = [listed(part) for part in dataset.datasets]
        return None if any(part is None for part in parts) else torch.cat(parts)
    if getattr(dataset, "target_transform", None):
        return None
    stated: Any = getattr(dataset, "targets", getattr(dataset, "labels", None))
    try:
        labels = torch.as_tensor(stated).cpu()
    except (TypeError, ValueError, RuntimeError):  # none, or names
        return None
    return labels if are_classes(labels) and len(labels) == len(dataset) else None
