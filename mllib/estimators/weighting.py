"""Turn the weights of a table's rows into whole numbers of copies.

A contrastive loss has no term that belongs to one row alone, so there is nothing to multiply by a
weight. A row of weight 2 is simply there twice.
"""

from typing import Any

import numpy as np

MOST_COPIES, ALWAYS_ALLOWED = 4, 10_000  # for a row on average, and in all


def checked_weights(sample_weight: Any, count: int) -> np.ndarray:
    weights = np.asarray(1 if sample_weight is None else sample_weight, dtype=float)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight must have shape ({count},), but has {weights.shape}")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite, and 0 or more")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row, and some weight must not be zero")
    return np.broadcast_to(weights, count)


def copies(
    rows: np.ndarray, codes: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the distinct labelled rows to use, and how many copies of each.

    The lightest row gets one copy, unless that would make too many. Light rows then share one, but
    no class goes without.
    The result does not depend on the rows' order, or on whether they came repeated or weighted.
    """
    labelled = np.column_stack([codes.astype(rows.dtype), rows.reshape(len(rows), -1)])
    _, first, which = np.unique(labelled, axis=0, return_index=True, return_inverse=True)
    unit = 1 if (weights % 1 == 0).all() else weights[weights > 0].min()
    totals = np.bincount(which.ravel(), weights / unit).round(9)
    first, totals = first[totals > 0], totals[totals > 0]
    if (totals % 1 == 0).all() and totals.max() < 2**53:
        totals = totals / np.gcd.reduce(totals.astype(np.int64))
    count = min(totals.sum(), max(MOST_COPIES * len(rows), ALWAYS_ALLOWED))
    each = np.diff(np.floor(totals.cumsum() * (count / totals.sum()) + 0.5), prepend=0).astype(int)
    _, starts = np.unique(codes[first], return_index=True)
    each[starts] += np.add.reduceat(each, starts) == 0
    return first[each > 0], each[each > 0]
