"""The losses of the course. Each follows its paper and returns one scalar."""

from .arcface import ArcFace
from .distances import cosine_distance, euclidean, squared_euclidean
from .gaussian import gaussian_logits
from .info_nce import info_nce_loss
from .information import cross_entropy, cross_entropy_loss, entropy, kl_divergence
from .matching import matching_log_probabilities, matching_loss
from .neighbour import neighbour_logits
from .npair import npair_loss
from .pair import contrastive_loss, contrastive_pair_loss, spring_energy
from .prototypical import prototype_logits, prototypes, prototypical_loss
from .rank import rank_n_contrast_loss
from .supcon import nt_xent_loss, supcon_loss
from .triplet import triplet_kind, triplet_loss

__all__ = [
    "ArcFace",
    "contrastive_loss",
    "contrastive_pair_loss",
    "cosine_distance",
    "cross_entropy",
    "cross_entropy_loss",
    "entropy",
    "euclidean",
    "gaussian_logits",
    "info_nce_loss",
    "kl_divergence",
    "matching_log_probabilities",
    "matching_loss",
    "neighbour_logits",
    "npair_loss",
    "nt_xent_loss",
    "prototype_logits",
    "prototypes",
    "prototypical_loss",
    "rank_n_contrast_loss",
    "spring_energy",
    "squared_euclidean",
    "supcon_loss",
    "triplet_kind",
    "triplet_loss",
]
