"""Data sets by name."""

import torch
import torch.nn.functional as F

from .. import checks
from . import omniglot_data
from .grocery_data import GROCERIES
from .image_set import ImageSet
from .intent_data import CLINC150
from .mnist_data import DIGITS, FASHION_MNIST, MNIST

#: The sets that ``download`` can fetch, with the files of each.
DOWNLOADS = {
    "mnist": MNIST.archives,
    "fashion-mnist": FASHION_MNIST.archives,
    "omniglot": (*omniglot_data.DRAWINGS, omniglot_data.RUNS),
    "groceries": (GROCERIES,),
    "intents": (CLINC150,),
}


def load(name: str) -> tuple[ImageSet, ImageSet]:
    """Return ``(train, test)`` of ``"mnist"``, ``"fashion-mnist"`` or the built-in ``"digits"``.

    Images are ``[n, 1, 28, 28]``. Missing files are downloaded into ``MLLIB_DATA``. If that
    fails, ``DataError`` is raised: no other set is ever returned in place of the one you name.
    """
    loaders = {"mnist": MNIST.load, "fashion-mnist": FASHION_MNIST.load, "digits": _digits}
    checks.choice("name", name, loaders)
    return loaders[name]()


def download(name: str) -> None:
    """Fetch and verify the files of a set that ``DOWNLOADS`` names, such as ``"omniglot"``."""
    checks.choice("name", name, DOWNLOADS)
    for archive in DOWNLOADS[name]:
        archive.read()


def _digits() -> tuple[ImageSet, ImageSet]:
    """scikit-learn's 1,797 digits (Alpaydin and Kaynak), enlarged from 8×8 and framed as MNIST."""
    from sklearn.datasets import load_digits  # slow to import, and only this set needs it

    source = load_digits()
    small = torch.tensor(source.images, dtype=torch.float32)[:, None] / 16
    images = F.pad(F.interpolate(small, size=20, mode="bilinear"), (4, 4, 4, 4))
    return ImageSet(images, torch.tensor(source.target).long(), "digits", DIGITS).split(0.25)
