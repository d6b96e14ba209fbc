"""Data sets, with their samplers and augmentation."""

from .augment import random_affine
from .balanced import BalancedSampler
from .catalogue import DOWNLOADS, download, load
from .characters import Runs, alphabet_runs, with_mirrors
from .episodes import Episode, EpisodeSampler
from .files import DataError, offline
from .folders import ImageFolder, image_folder
from .glyph_data import glyphs
from .image_set import ImageSet
from .ink import handwriting
from .omniglot_data import omniglot, omniglot_runs
from .pictures import ImageError, open_image, photo
from .strokes import draw_strokes
from .two_digit import numbers, segments

__all__ = [
    "DOWNLOADS",
    "BalancedSampler",
    "DataError",
    "Episode",
    "EpisodeSampler",
    "ImageError",
    "ImageFolder",
    "ImageSet",
    "Runs",
    "alphabet_runs",
    "download",
    "draw_strokes",
    "glyphs",
    "handwriting",
    "image_folder",
    "load",
    "numbers",
    "offline",
    "omniglot",
    "omniglot_runs",
    "open_image",
    "photo",
    "random_affine",
    "segments",
    "with_mirrors",
]
