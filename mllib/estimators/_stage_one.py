"""Stage 1 on a table: what the contrastive classifier and regressor share."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.utils.data import TensorDataset

from .. import checks, evaluation, models, training
from ..runtime import seeded
from . import tables
from ._base import Estimator
from .scaling import Rescale

HIDDEN, DIM, CHECKS = 256, 128, 10
ROWS_FOR_CHECKS, ROWS_AT_ONCE = 2000, 1024
ERROR = "validation error"


class StageOne(Estimator):
    """Trains ``encoder_``, and keeps it on the CPU in float64, to answer alike anywhere."""

    encoder: nn.Module | None
    epochs: int | None
    batch_size: int
    lr: float
    scale: bool
    validation_fraction: float
    random_state: Any
    device: str | None
    progress: bool

    def transform(self, X: Any) -> np.ndarray:
        """Return the embedding h of each row, ``[rows, dim]``."""
        return self._embed(X).numpy()

    def _embed(self, X: Any) -> Tensor:
        check_is_fitted(self)
        return self._embed_rows(tables.numbers(self, X, reset=False))

    def _embed_rows(self, rows: np.ndarray) -> Tensor:
        network = nn.Sequential(self.scaler_, self.encoder_)
        return evaluation.embed(network, torch.tensor(rows, dtype=torch.float64), device="cpu")

    def _options(self) -> dict[str, Any]:
        seed = int(check_random_state(self.random_state).randint(2**31))
        return {"seed": seed, "device": self.device, "progress": self.progress}

    def _fit_encoder(
        self,
        rows: np.ndarray,
        wanted: Tensor,
        loss: Callable[..., Tensor],
        options: dict[str, Any],
        copies: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Train with ``loss(z, wanted[batch])``. Return all embeddings, and the held-out rows.

        ``copies`` says how often each row counts. All its copies are held out together, or none.
        """
        copies = torch.ones(len(rows), dtype=torch.long) if copies is None else copies
        checks.counts(batch_size=self.batch_size)
        self.scaler_ = Rescale(rows.repeat(copies.numpy(), axis=0)) if self.scale else nn.Identity()
        parts = np.array_split(rows, math.ceil(len(rows) / ROWS_AT_ONCE))
        x = torch.cat([self.scaler_(torch.tensor(part)).float() for part in parts])
        with seeded(options["seed"]):
            encoder, head = self._networks(x)
            kept, held_out = _divide(wanted, self.validation_fraction)
        kept, held_out = (part.repeat_interleave(copies[part]) for part in (kept, held_out))

        reader = _Readability(encoder, x, wanted, kept[:ROWS_FOR_CHECKS], held_out, self.device)
        per_epoch = math.ceil(len(kept) / self.batch_size)
        epochs = self.epochs
        if epochs is None:  # more rows need more steps, but fewer passes
            epochs = math.ceil(max(100, 10 * len(kept) ** 0.5) / per_epoch)
        checks.counts(epochs=epochs)
        history = training.train_embedding(
            nn.Sequential(encoder, head),
            TensorDataset(x[kept], wanted[kept]),
            loss,
            epochs=epochs,
            batch_size=self.batch_size,
            lr=self.lr,
            monitor=reader.check if len(held_out) else None,
            keep_best=ERROR if len(held_out) else None,
            lower_is_better=True,
            monitor_every=math.ceil(epochs * per_epoch / CHECKS),
            **options,
        )
        h = evaluation.embed(encoder, x, ROWS_AT_ONCE, self.device)
        self.encoder_, self.history_, self._n_features_out = encoder.double(), history, h.shape[1]
        return h, held_out

    def _networks(self, x: Tensor) -> tuple[nn.Module, nn.Module]:
        if self.encoder is None:
            encoder: nn.Module = models.MLPEncoder(x[0].numel(), HIDDEN, DIM)
        else:
            encoder = nn.Sequential(deepcopy(self.encoder).cpu().float(), nn.Flatten())
        dim = evaluation.embed(encoder, x[:2], device=self.device).shape[1]
        return encoder, models.ProjectionHead(dim, DIM, DIM // 2)


def _divide(wanted: Tensor, fraction: float) -> tuple[Tensor, Tensor]:
    """Return the rows to train on and to hold out, both shuffled. A class keeps its share."""
    if not 0 <= fraction <= 0.5:
        raise ValueError(f"validation_fraction must be from 0 to 0.5, but is {fraction}")
    order = torch.randperm(len(wanted))
    fraction = min(fraction, ROWS_FOR_CHECKS / len(wanted))
    groups = torch.zeros_like(order) if wanted.is_floating_point() else wanted[order]
    ranked, places = groups.sort(stable=True)
    rank = torch.arange(len(order)) - torch.searchsorted(ranked, ranked)  # within its class
    held = torch.empty_like(order, dtype=torch.bool)
    held[places] = rank + 1 <= fraction * groups.bincount()[ranked]
    return (order[~held], order[held]) if held.sum() >= 10 else (order, order[:0])


def ridge(h: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Regress ``y`` on ``h``, with h's total variance as the penalty. Return weights and bias."""
    h_mean, y_mean = h.mean(dim=0), y.mean(dim=0)
    centred = h - h_mean
    gram = centred.T @ centred
    gram.diagonal().add_(gram.trace() / len(h) + 1e-12)
    weights = torch.linalg.solve(gram, centred.T @ (y - y_mean))
    return weights, y_mean - h_mean @ weights


class _Readability:
    """A monitor that measures how easily held-out targets can be read from the encoder."""

    def __init__(
        self, encoder: nn.Module, x: Tensor, y: Tensor, known: Tensor, asked: Tensor, device: Any
    ) -> None:
        rows = torch.cat([known, asked])
        y = y[rows] if y.is_floating_point() else F.one_hot(y[rows].unique(return_inverse=True)[1])
        self.encoder, self.x, self.device = encoder, x[rows], device
        self.y, self.known = y.double(), len(known)

    def check(self, _: nn.Module) -> dict[str, float]:
        """Fit a ridge regression to the known rows, and measure its error on the others."""
        n = self.known
        h = evaluation.embed(self.encoder, self.x, ROWS_AT_ONCE, self.device).double()
        weights, bias = ridge(h[:n], self.y[:n])
        return {ERROR: F.mse_loss(h[n:] @ weights + bias, self.y[n:]).item()}
