"""The two-stage protocol as a scikit-learn classifier."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import ClassifierMixin
from torch import Tensor, nn

from .. import checks, data, evaluation, losses, training
from . import tables, weighting
from ._stage_one import StageOne

LOSSES: dict[str, Callable[..., Tensor]] = {
    "supcon": losses.supcon_loss,
    "contrastive": losses.contrastive_loss,
    "triplet": losses.triplet_loss,
    "npair": partial(losses.npair_loss, temperature=0.1),  # the head's output has length 1
}


class ContrastiveClassifier(ClassifierMixin, StageOne):
    """Shape an embedding of numeric rows with a contrastive loss, then fit a linear probe.

    Args:
        loss: ``"supcon"``, ``"contrastive"``, ``"triplet"``, ``"npair"``, or any function of
            ``(embeddings, labels)``. Set a margin or temperature with ``functools.partial``.
        encoder: A module from a batch of rows to embeddings, which is copied. A row may have
            several axes, such as ``[channels, time]``. By default, a two-layer MLP.
        epochs: The length of stage 1. By default, enough for 10√rows steps, and at least 100.
        batch_size: The most rows in a batch.
        lr: Adam's first learning rate.
        scale: Bring all columns to one scale, and soften outliers.
        validation_fraction: The share of the rows, up to 2,000, that stage 1 holds out. The
            encoder is checked on them ten times, and the best is kept. Stage 2 sees every row.
        random_state: The seed.
        device: Where to train. Predictions are always made on the CPU.
        progress: Show a progress bar.
    """

    def __init__(
        self,
        loss: str | Callable[[Tensor, Tensor], Tensor] = "supcon",
        encoder: nn.Module | None = None,
        *,
        epochs: int | None = None,
        batch_size: int = 256,
        lr: float = 3e-3,
        scale: bool = True,
        validation_fraction: float = 0.15,
        random_state: Any = 0,
        device: str | None = None,
        progress: bool = False,
    ) -> None:
        self.loss, self.encoder, self.scale = loss, encoder, scale
        self.epochs, self.batch_size, self.lr = epochs, batch_size, lr
        self.validation_fraction, self.random_state = validation_fraction, random_state
        self.device, self.progress = device, progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from the rows of ``X`` and their labels ``y``, which may be text.

        A row with a ``sample_weight`` of 2 counts as two such rows, and one of 0 as none.
        """
        if not callable(self.loss):
            checks.choice("loss", self.loss, LOSSES)
        loss = self.loss if callable(self.loss) else LOSSES[self.loss]
        with self._all_or_nothing():
            rows, options = tables.numbers(self, X, reset=True), self._options()
            names, codes = np.unique(tables.labels(rows, y), return_inverse=True)
            weights = weighting.checked_weights(sample_weight, len(rows))
            used, copies = weighting.copies(rows, codes, weights)
            self.classes_, codes = np.unique(names[codes[used]], return_inverse=True)
            if len(self.classes_) < 2:
                raise ValueError(f"y has only one class, {self.classes_[0]}, and needs two or more")
            labels, each = torch.tensor(codes), torch.tensor(copies)
            z, _ = self._fit_encoder(rows[used], labels, loss, options, each)
            h = data.ImageSet(z.repeat_interleave(each, dim=0), labels.repeat_interleave(each))
            batch_size = max(self.batch_size, len(h) // 100)
            joined, _ = training.train_probe(nn.Identity(), h, batch_size=batch_size, **options)
            self.probe_ = joined[1].double()
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return ``[rows, classes]`` in the order of ``classes_``. They are not calibrated."""
        h = self._embed(X)
        return evaluation.embed(self.probe_, h, device="cpu").softmax(dim=1).numpy()

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest label of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
