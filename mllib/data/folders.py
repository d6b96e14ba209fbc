"""List images that are kept as one folder for each class."""

import mimetypes
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, UnidentifiedImageError
from torch.utils.data import Dataset

from .pictures import ImageError, opened

_SYSTEM_FILES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "icon\r"}
_NEWER_IMAGES = {".avif", ".heic", ".heif", ".jxl", ".webp", ".dng"}  # not all systems know these
_SPLIT = re.compile(
    r"(?<![a-z])(train|test|val|valid|validation|dev|eval)(ing|s?et|data)?(?![a-z])", re.I
)


class ImageFolder(NamedTuple):
    """The path of each image and the name of its class, sorted by class and then by path."""

    paths: list[Path]
    labels: list[str]

    def dataset(self, transform: Callable[[Image.Image], Any] | None = None) -> Dataset:
        """Return a torchvision data set that reads each image only when it is asked for.

        Its ``classes`` are the sorted names, and its labels are positions among those.

        Args:
            transform: From an upright RGB image to what the network takes, such as one of
                torchvision's transforms. By default, ``photo``.
        """
        from .folder_dataset import FolderDataset  # torchvision is slow to import

        return FolderDataset(self.paths, self.labels, transform)


def image_folder(root: str | Path) -> ImageFolder:
    """Find the images under ``root/<class>/``, at any depth. Only their headers are read.

    Hidden and system files are passed over. Any other file that is not an image is named in a
    warning. An unreadable or oversized image, an image outside any class, a class with no image
    and a root that holds splits such as ``train`` and ``test`` are errors.
    """
    root = Path(root).expanduser()
    found = ImageFolder([], [])
    strays = []
    for entry in _entries(root):
        files = {path: _is_image(path) for path in _files(entry)}
        images = [path for path, is_image in files.items() if is_image]
        if entry.is_dir() and not images:
            raise ValueError(f"the class folder {entry} holds no image")
        if images and not entry.is_dir():
            raise ValueError(f"{entry} belongs to no class: move it into a class's folder")
        found.paths.extend(images)
        found.labels.extend([_name(entry)] * len(images))
        strays += [str(path) for path, is_image in files.items() if not is_image]
    if not found.paths:
        raise ValueError(f"{root} should hold one folder for each class, but holds none")
    _refuse_one_level_too_high(root, found)
    if strays:
        shown = ", ".join(strays[:5]) + (f" and {len(strays) - 5} more" if len(strays) > 5 else "")
        warnings.warn(f"left out, since they are not images: {shown}", stacklevel=2)
    return found


def _refuse_one_level_too_high(root: Path, found: ImageFolder) -> None:
    """Folders of folders are no classes if there is just one, or if they are named as splits."""
    inner: dict[str, set[str]] = {name: set() for name in found.labels}
    for path, name in zip(*found, strict=True):
        inner[name].update(path.relative_to(root).parts[1:-1][:1])
    nested = [name for name, folders in inner.items() if len(folders) > 1]
    splits = [name for name in inner if _SPLIT.search(name)]
    suspects = inner if len(inner) == 1 else splits if len(splits) > 1 else ()
    if wrong := [name for name in nested if name in suspects]:
        raise ValueError(
            f"{root} holds {', '.join(inner)}, which hold folders of their own and do not look "
            f"like classes. Name the folder whose subfolders are the classes, "
            f"such as {root / wrong[0]}."
        )


def _name(path: Path) -> str:
    return unicodedata.normalize("NFC", path.name)  # macOS may store é as e and an accent


def _entries(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted((path for path in visible if path.name.lower() not in _SYSTEM_FILES), key=_name)


def _files(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for entry in _entries(path):
            yield from _files(entry)
    else:
        yield path


def _is_image(path: Path) -> bool:
    """Go by the contents. A file that is only named like an image is an error."""
    try:
        with opened(path):
            return True
    except ImageError as error:
        suffix = path.suffix.lower()
        kind = mimetypes.guess_type(f"file{suffix}")[0] or ""
        named_so = kind.startswith("image/") or suffix in _NEWER_IMAGES
        if named_so or not isinstance(error.__cause__, UnidentifiedImageError):
            raise
        return False
