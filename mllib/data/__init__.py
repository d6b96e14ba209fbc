"""Data sets, held whole in tensors, with their samplers and augmentation."""

from .augment import random_affine
from .catalogue import DOWNLOADS, download, load
from .characters import Runs
from .episodes import Episode, EpisodeSampler
from .files import DataError, offline
from .glyph_data import glyphs
from .image_set import ImageSet
from .omniglot_data import omniglot, omniglot_runs
from .strokes import draw_strokes

__all__ = [
    "DOWNLOADS",
    "DataError",
    "Episode",
    "EpisodeSampler",
    "ImageSet",
    "Runs",
    "download",
    "draw_strokes",
    "glyphs",
    "load",
    "offline",
    "omniglot",
    "omniglot_runs",
    "random_affine",
]
