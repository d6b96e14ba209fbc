"""A folder of images as a torchvision data set."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from torchvision.datasets import VisionDataset

from .pictures import on_white, open_image, photo


class FolderDataset(VisionDataset):
    """Like torchvision's ``ImageFolder``, but it reads images as ``open_image`` does."""

    def __init__(
        self, paths: Sequence[Path], names: Sequence[str], transform: Callable[..., Any] | None
    ) -> None:
        super().__init__(transform=transform)
        self.paths, self.classes = list(paths), sorted(set(names))
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        self.targets = [self.class_to_idx[name] for name in names]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, position: int) -> tuple[Any, int]:
        path, label = self.paths[position], self.targets[position]
        if self.transform is None:
            return photo(path), label
        return self.transform(on_white(open_image(path))), label
