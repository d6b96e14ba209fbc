"""The straight line that carries a regression beyond its training rows."""

import numpy as np
from sklearn.linear_model import RidgeCV

from .scaling import Moments, Rescale

ROWS_FOR_TREND, WILD, STANDARD_ERRORS = 20_000, 1e4, 4


class Trend:
    """A ridge regression on the columns themselves, with its penalty chosen by leaving one out.

    ``rows`` is ``[n, columns]``, and ``y`` is ``[n, outputs]``.
    """

    def __init__(self, rows: np.ndarray, y: np.ndarray) -> None:
        scale = Rescale(rows)  # a row with a wild value would flatten the line, so it is skipped
        tame = (np.abs(rows - scale.centre.numpy()) <= WILD * scale.spread.numpy()).all(axis=1)
        chosen = np.flatnonzero(tame) if tame.mean() > 0.5 else np.arange(len(rows))
        chosen = np.random.default_rng(0).permutation(chosen)[:ROWS_FOR_TREND]
        self.moments, mean = Moments(rows[chosen]), y[chosen].mean(axis=0)
        self.slopes, self.offset = np.zeros((rows.shape[1], y.shape[1])), mean
        if len(chosen) > 2:
            model = RidgeCV(np.logspace(-3, 6, 19), alpha_per_target=True)
            model.fit(self.moments.standardised(rows[chosen]), y[chosen] - mean)
            self.slopes = model.coef_.reshape(y.shape[1], -1).T
        self.sure = np.ones(rows.shape[1], dtype=bool)
        seen = self(rows[chosen])
        errors = (y[chosen] - seen).std(axis=0) / len(chosen) ** 0.5
        self.sure = (np.abs(self.slopes) > STANDARD_ERRORS * errors).any(axis=1)
        self.lowest, self.highest = seen.min(axis=0), seen.max(axis=0)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """A slope that could be chance is not followed beyond its column's range."""
        rows = np.where(self.sure, rows, self._inside(rows))
        return self.moments.standardised(rows) @ self.slopes + self.offset

    def as_far_as_seen(self, rows: np.ndarray) -> np.ndarray:
        """Return the line's value, held within the ranges of the training rows."""
        return self(self._inside(rows)).clip(self.lowest, self.highest)

    def _inside(self, rows: np.ndarray) -> np.ndarray:
        return rows.clip(self.moments.lowest, self.moments.highest)
