"""The Grocery Store data set (Klasson, Zhang and Kjellström, 2019): phone photos of 81 products."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.utils.data import Dataset

from .. import checks
from .files import Archive
from .pictures import open_image, photo

_COMMIT = "fc80ba90f803d79d0383df52c5a4ac5de99ff6fc"
GROCERIES = Archive(
    "grocery/GroceryStoreDataset.zip",
    "2eb50360b5061c6edb36d92e8408199e",
    ("https://github.com/marcusklasson/GroceryStoreDataset/archive/",),
    published_as=f"{_COMMIT}.zip",
    wanted=r"/dataset/(.*/[^./][^/]*\.jpg|classes\.csv|(train|val|test)\.txt)$",
)


@dataclass(frozen=True, eq=False, repr=False)
class Photos(Dataset):
    """Photographs that stay compressed until they are asked for. An item is ``(image, label)``.

    Args:
        files: The content of each image file.
        labels: ``[n]`` integers.
        name: What to call the set in a title.
        classes: The name of each label.
        transform: Turns an RGB PIL image into what the network takes.
    """

    files: Sequence[bytes]
    labels: Tensor
    name: str
    classes: tuple[str, ...]
    transform: Callable[[Image.Image], Tensor]

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, position: int) -> tuple[Tensor, int]:
        return self.transform(self._opened(position)), int(self.labels[position])

    def __repr__(self) -> str:
        return f"{self.name}: {len(self):,} photos, {len(self.labels.unique())} classes"

    def only(self, labels: Tensor) -> "Photos":
        """Return the photos of some classes. Their labels stay as they are."""
        kept = torch.isin(self.labels, torch.as_tensor(labels)).nonzero()[:, 0]
        return replace(self, files=[self.files[i] for i in kept], labels=self.labels[kept])

    def thumbnails(self, positions: Tensor, size: int = 96) -> Tensor:
        """Return ``[n, 3, size, size]`` in [0, 1], to look at."""
        squares = [np.asarray(ImageOps.fit(self._opened(int(i)), (size, size))) for i in positions]
        return torch.tensor(np.stack(squares)).permute(0, 3, 1, 2) / 255

    def _opened(self, position: int) -> Image.Image:
        return open_image(Image.open(io.BytesIO(self.files[position])))


def groceries(size: int = 224, *, validation: bool = False) -> tuple[Photos, Photos]:
    """Return ``(train, test)``: 2,640 and 2,485 photos, taken in shops, of the same 81 products.

    Photos of one product on one side can be near copies, so search from one side into the other.

    Args:
        size: The side of each image, which is prepared as ``photo`` prepares it.
        validation: Return the 296 validation photos in place of the test side.
    """
    files = _files()

    def side(name: str) -> Photos:
        rows = list(csv.reader(files[f"{name}.txt"].decode().splitlines()))
        return _photos(files, [row[0] for row in rows], [int(row[1]) for row in rows], size)

    return side("train"), side("val" if validation else "test")


def grocery_catalogue(size: int = 224) -> Photos:
    """Return the shop's own picture of each product in ``groceries``, in order of label."""
    files = _files()
    paths = [product["Iconic Image Path (str)"].lstrip("/") for product in _products(files)]
    return _photos(files, paths, list(range(len(paths))), size)


def _files() -> dict[str, bytes]:
    return {name.partition("/dataset/")[2]: content for name, content in GROCERIES.read().items()}


def _products(files: dict[str, bytes]) -> list[dict[str, str]]:
    rows = csv.DictReader(files["classes.csv"].decode().splitlines())
    return sorted(rows, key=lambda row: int(row["Class ID (int)"]))


def _photos(files: dict[str, bytes], paths: list[str], labels: list[int], size: int) -> Photos:
    checks.counts(size=size)
    names = tuple(product["Class Name (str)"].replace("-", " ") for product in _products(files))
    contents, prepare = [files[path] for path in paths], partial(photo, size=size)
    return Photos(contents, torch.tensor(labels), "Groceries", names, prepare)
