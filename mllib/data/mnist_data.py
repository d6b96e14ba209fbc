"""MNIST (LeCun, Cortes and Burges) and Fashion-MNIST (Xiao, Rasul and Vollgraf)."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from .files import Archive
from .image_set import ImageSet

DIGITS = tuple("0123456789")
_FILES = ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1")


@dataclass(frozen=True)
class IdxSet:
    """A data set published as four IDX files. ``folder`` is also its name in torchvision."""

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
        from torchvision import datasets  # slow to import

        with (
            tempfile.TemporaryDirectory() as root
        ):  # it reads unpacked files; ours may be read-only
            (raw := Path(root, self.folder, "raw")).mkdir(parents=True)
            for archive in self.archives:
                for name, content in archive.read().items():
                    (raw / name).write_bytes(content)
            sides = [getattr(datasets, self.folder)(root, train=x) for x in (True, False)]
        train, test = (
            ImageSet(side.data[:, None].float().div_(255), side.targets, self.name, self.classes)
            for side in sides
        )
        return train, test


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
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/"
        "b2617bb6d3ffa2e429640350f613e3291e10b141/data/fashion/",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    ),
    checksums=(
        "f4a8712d7a061bf5bd6d2ca38dc4d50a",
        "9018921c3c673c538a1fc5bad174d6f9",
        "8181f5470baa50b63fa0f6fddb340f0a",
        "15d484375f8d13e6eb1aabb0c3f46965",
    ),
)
