"""The two-stage protocol for targets that are numbers."""

from functools import partial
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array
from torch import nn

from .. import losses
from . import tables
from ._stage_one import StageOne, ridge


class ContrastiveRegressor(MultiOutputMixin, RegressorMixin, StageOne):
    """Order an embedding by the target with Rank-N-Contrast, then fit a ridge regression to it.

    ``temperature`` is the loss's τ. The other arguments are those of ``ContrastiveClassifier``.
    Predictions do not reach far beyond the range of the training targets.
    """

    def __init__(
        self,
        temperature: float = 0.1,
        encoder: nn.Module | None = None,
        *,
        epochs: int | None = None,
        batch_size: int = 128,
        lr: float = 3e-3,
        scale: bool = True,
        validation_fraction: float = 0.15,
        random_state: Any = 0,
        device: str | None = None,
        progress: bool = False,
    ) -> None:
        self.temperature, self.encoder, self.scale = temperature, encoder, scale
        self.epochs, self.batch_size, self.lr = epochs, batch_size, lr
        self.validation_fraction, self.random_state = validation_fraction, random_state
        self.device, self.progress = device, progress

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows of ``X`` and their targets ``y``, ``[rows]`` or ``[rows, k]``."""
        loss = partial(losses.rank_n_contrast_loss, temperature=self.temperature)
        with self._all_or_nothing():
            rows = tables.numbers(self, X, reset=True)
            y = tables.targets(rows, y)
            y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
            scaler = StandardScaler().set_output(transform="default")
            wanted = torch.tensor(scaler.fit_transform(y.reshape(len(y), -1))).float()
            h = self._fit_encoder(rows, wanted, loss, self._options())
            weights, bias = ridge(h.double(), torch.tensor(y.copy()))
            self.coef_, self.intercept_ = weights.numpy().T, bias.numpy()[()]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted target of each row."""
        return self._embed(X).numpy() @ self.coef_.T + self.intercept_
