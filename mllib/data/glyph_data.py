"""A small stand-in for Omniglot that needs no download: printed letters, distorted."""

import unicodedata
from functools import cache
from importlib.metadata import distribution

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from ..runtime import seeded
from .augment import random_affine
from .characters import as_classes, shrink
from .image_set import ImageSet

# The first code point of each script's alphabet, and how many letters we take from there.
_TRAIN = {
    "Latin": (0x61, 26),
    "Greek": (0x3B1, 17),
    "Cyrillic": (0x430, 24),
    "Hebrew": (0x5D0, 20),
    "Arabic": (0x62D, 14),
    "NKo": (0x7CA, 20),
    "Tifinagh": (0x2D30, 16),
    "Old_Italic": (0x10300, 16),
}
_TEST = {
    "Armenian": (0x531, 20),
    "Georgian": (0x10D0, 20),
    "Lao": (0xE99, 7),
    "Coptic": (0x3E2, 14),
}
_FONT = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"
_CANVAS = 56


def glyphs(*, rotations: bool = True) -> tuple[ImageSet, ImageSet]:
    """Return ``(train, test)`` shaped like Omniglot: eight scripts to train and four to test.

    Each letter of matplotlib's DejaVu Sans font gets 20 seeded distortions. They vary far less
    than handwriting, so scores on this set say nothing about scores on Omniglot.
    """
    train, test = (as_classes(*_draw(tested), "glyphs", rotations) for tested in (False, True))
    return train, test


@cache
def _draw(tested: bool) -> tuple[Tensor, list[str]]:
    font = ImageFont.truetype(str(distribution("matplotlib").locate_file(_FONT)), 36)
    letters = {
        f"{script}/{unicodedata.name(chr(code)).lower()}": _print(chr(code), font)
        for script, (first, count) in (_TEST if tested else _TRAIN).items()
        for code in range(first, first + count)
    }
    copies = torch.stack(list(letters.values())).repeat_interleave(20, dim=0)[:, None]
    with seeded(int(tested)):
        distorted = random_affine(copies, rotation=0.3, scale=0.2, shear=0.25, shift=0.07)
    return shrink(distorted[:, 0], 28).unflatten(0, (-1, 20)), list(letters)


def _print(letter: str, font: ImageFont.FreeTypeFont) -> Tensor:
    left, top, right, bottom = font.getbbox(letter)
    corner = (_CANVAS - left - right) / 2, (_CANVAS - top - bottom) / 2
    page = Image.new("L", (_CANVAS, _CANVAS))
    ImageDraw.Draw(page).text(corner, letter, fill=255, font=font)
    return torch.tensor(np.asarray(page)) / 255
