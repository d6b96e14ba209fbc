"""Data sets, with their samplers and augmentation."""

from .augment import random_affine
from .balanced import BalancedSampler
from .catalogue import DOWNLOADS, download, load
from .characters import Runs, alphabet_runs, with_mirrors
from .episodes import Episode, EpisodeSampler
from .files import DataError, offline
from .folders import ImageFolder, image_folder
from .glyph_data import glyphs
from .grocery_data import Photos, groceries, grocery_catalogue
from .image_set import ImageSet
from .ink import handwriting
from .intent_data import Sentences, intents
from .omniglot_data import omniglot, omniglot_runs
from .pictures import ImageError, open_image, photo
from .stand_ins import glyph_photos, phrases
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
    "Photos",
    "Runs",
    "Sentences",
    "alphabet_runs",
    "download",
    "draw_strokes",
    "glyph_photos",
    "glyphs",
    "groceries",
    "grocery_catalogue",
    "handwriting",
    "image_folder",
    "intents",
    "load",
    "numbers",
    "offline",
    "omniglot",
    "omniglot_runs",
    "open_image",
    "photo",
    "phrases",
    "random_affine",
    "segments",
    "with_mirrors",
]
