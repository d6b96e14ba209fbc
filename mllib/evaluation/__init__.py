"""Scores. Every network is run in eval mode, and is handed back as it was found."""

from .classification import accuracy, knn_accuracy, knn_predict, predict, recall_at_k
from .embedding import align, embed, embedded, principal_components
from .few_shot import few_shot_accuracy, runs_accuracy
from .geometry import alignment, pair_distances, tightness, uniformity
from .score import Score

__all__ = [
    "Score",
    "accuracy",
    "align",
    "alignment",
    "embed",
    "embedded",
    "few_shot_accuracy",
    "knn_accuracy",
    "knn_predict",
    "pair_distances",
    "predict",
    "principal_components",
    "recall_at_k",
    "runs_accuracy",
    "tightness",
    "uniformity",
]
