"""Check a table, in errors that name the column."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data
from torch import Tensor


def numbers(estimator: Any, X: Any, reset: bool) -> np.ndarray:
    """Return ``X`` as finite floats ``[rows, columns, ...]``. ``reset`` learns its columns."""
    X = X.detach().cpu().numpy() if isinstance(X, Tensor) else X
    _refuse_ragged(X)
    _refuse_text(X)
    options = {"dtype": (np.float64, np.float32), "allow_nd": True, "ensure_all_finite": False}
    values = validate_data(estimator, X, reset=reset, order="C", **options)
    _same_rows(estimator, X, values, reset)
    if not (sound := np.isfinite(values)).all():
        row, column, *_ = np.unravel_index(sound.argmin(), sound.shape)
        name = X.columns[column] if isinstance(X, pd.DataFrame) else int(column)
        raise ValueError(
            f"column {name!r} has a missing or infinite value (NaN or inf) in row {row}, counted "
            "from 0. Fill it in first, for example with scikit-learn's SimpleImputer."
        )
    return values


def _same_rows(estimator: Any, X: Any, values: np.ndarray, reset: bool) -> None:
    """Refuse rows of another shape, and images as bytes after images as floats, or the reverse."""
    shape = values.shape[1:]
    as_bytes = values.ndim > 2 and np.asarray(X).dtype == np.uint8
    if reset:
        estimator.row_shape_, estimator.as_bytes_ = shape, as_bytes
    if shape != estimator.row_shape_:
        raise ValueError(f"a row has shape {shape}, but had {estimator.row_shape_} in fit")
    if as_bytes != estimator.as_bytes_:
        raise ValueError("X is uint8 here or in fit, but not in both. Give both the same scale.")


def _refuse_ragged(X: Any) -> None:
    if isinstance(X, list | tuple):
        for row, shape in enumerate(shapes := [np.shape(row) for row in X]):
            if shape != shapes[0]:
                raise ValueError(f"row {row} has shape {shape}, but row 0 has {shapes[0]}")


def _refuse_text(X: Any) -> None:
    if not isinstance(X, pd.DataFrame):
        cells = np.asarray(X) if isinstance(X, np.ndarray | list | tuple) else np.empty(0)
        if cells.ndim != 2 or cells.dtype.kind not in "OUS":
            return
        X = pd.DataFrame(cells)
    for name, column in X.items():
        if not pd.api.types.is_numeric_dtype(column):
            for cell in column.dropna().astype(object):
                if not _is_number(cell):
                    raise ValueError(
                        f"column {name!r} holds text or dates, such as {cell!r}. Drop it, or turn "
                        "it into numbers, for example with scikit-learn's OneHotEncoder."
                    )


def _is_number(cell: Any) -> bool:
    if isinstance(cell, dict):
        return True  # scikit-learn has an error of its own for this
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def targets(X: Any, y: Any) -> Any:
    """Refuse a ``y`` that is absent, has gaps, or is not as long as ``X``."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    y = y.detach().cpu().numpy() if isinstance(y, Tensor) else y
    cells = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if (missing := pd.isna(cells)).any():
        raise ValueError(f"y has a missing value (NaN) in row {missing.nonzero()[0][0]}")
    check_consistent_length(X, cells)
    return y


def labels(X: Any, y: Any) -> np.ndarray:
    """Return ``y`` as one class label for each row of ``X``."""
    y = targets(X, y)
    if isinstance(y, list | tuple) or np.asarray(y).dtype == object or isinstance(y, pd.Series):
        cells = np.asarray(y, dtype=object)
        if len({isinstance(cell, str) for cell in cells.flat}) > 1:
            raise ValueError("labels cannot mix text and numbers")
        y = np.array(cells.tolist())  # pandas's own types become NumPy's nearest
    y = column_or_1d(y, warn=True)
    with warnings.catch_warnings():  # one example a class is no sign of a mistake here
        warnings.filterwarnings("ignore", "The number of unique classes")
        check_classification_targets(y)
    return y
