"""Take sentences in any of the shapes that scikit-learn hands over."""

from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor, nn

from .. import checks, evaluation, models


def reads_text(encoder: nn.Module) -> bool:
    return any(isinstance(x, models.TextEncoder | models.BagOfWords) for x in encoder.modules())


def embed_sentences(encoder: nn.Module, X: Any) -> Tensor:
    """Return float64 embeddings for a list, an array or a single column of text."""
    if isinstance(X, pd.DataFrame | np.ndarray) and X.shape[1:] == (1,):
        X = np.asarray(X)[:, 0]
    if isinstance(X, str | pd.DataFrame) or not (texts := list(X)):
        raise ValueError("X must be a list of one sentence or more, or a single column of them")
    checks.sentences(texts)
    return evaluation.embed(encoder, [str(text) for text in texts]).double()
