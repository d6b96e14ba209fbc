"""MNIST (LeCun, Cortes and Burges) and Fashion-MNIST (Xiao, Rasul and Vollgraf)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .files import Archive
from .image_set import ImageSet

DIGITS = tuple("0123456789")
_FILES = ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1")


@dataclass(frozen=True)
class IdxSet:
    """A data set published as four IDX files."""

    name: str
    folder: str
    classes: tuple[str, ...]
    mirrors: tuple[str, ...]
    checksums: tuple[str, ...]

    @property
    def archives(self) -> tuple[Archive, ...]:
        return tuple(
            Archive(f"{self.folder}/raw/{file}-ubyte.gz", md5, self.mirrors)
            for file, md5 in zip(_FILES, self.checksums, strict=True)
        )

    def load(self) -> tuple[ImageSet, ImageSet]:
        arrays = [_decode(*archive.read().values()) for archive in self.archives]
        train, test = (
            ImageSet(images[:, None].float().div_(255), labels.long(), self.name, self.classes)
            for images, labels in (arrays[:2], arrays[2:])
        )
        return train, test


def _decode(content: bytes) -> Tensor:
    """An IDX file gives its number of axes in byte 3, then their lengths, then the values."""
    shape = np.frombuffer(content, ">i4", count=content[3], offset=4)
    return torch.tensor(np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape))


MNIST = IdxSet(
    name="MNIST",
    folder="MNIST",
    classes=DIGITS,
    mirrors=("https://ossci-datasets.s3.amazonaws.com/mnist/",),
    checksums=(
        "6bbc9ace898e44ae57da46a324031adb",
        "a25bea736e30d166cdddb491f175f624",
        "2646ac647ad5339dbf082846283269ea",
        "27ae3e4e09519cfbb04c329615203637",
    ),
)
FASHION_MNIST = IdxSet(
    name="Fashion-MNIST",
    folder="FashionMNIST",
    classes=(
        *("T-shirt", "trouser", "pullover", "dress", "coat"),
        *("sandal", "shirt", "sneaker", "bag", "boot"),
    ),
    mirrors=(
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
    checksums=(
        "f4a8712d7a061bf5bd6d2ca38dc4d50a",
        "9018921c3c673c538a1fc5bad174d6f9",
        "8181f5470baa50b63fa0f6fddb340f0a",
        "15d484375f8d13e6eb1aabb0c3f46965",
    ),
)
