"""Scores. Every network is run in eval mode, and is handed back as it was found."""

from .classification import accuracy, knn_accuracy, knn_predict, predict, recall_at_k
from .embedding import align, embed, embedded, principal_components
from .few_shot import few_shot_accuracy, runs_accuracy
from .geometry import alignment, pair_distances, tightness, uniformity
from .neighbours import search
from .ranking import Retrieval, retrieval
from .score import Score
from .thresholds import Verification, verification

__all__ = [
    "Retrieval",
    "Score",
    "Verification",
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
    "retrieval",
    "runs_accuracy",
    "search",
    "tightness",
    "uniformity",
    "verification",
]
