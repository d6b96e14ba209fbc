"""Omniglot (Lake, Salakhutdinov and Tenenbaum, 2015): 1,623 characters, 20 drawings of each."""

import io
import zipfile
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .. import checks
from ..files import atomically
from .characters import PAGE, Runs, as_classes, shrink
from .files import Archive, cache_folder, checksum
from .image_set import ImageSet
from .omniglot_splits import SPLITS, role

_COMMIT = "057f034baf2ecb8530bc5710e5a23584d2a519cc"
_HOME = f"https://raw.githubusercontent.com/brendenlake/omniglot/{_COMMIT}/python/"
DRAWINGS = (
    Archive("omniglot-py/images_background.zip", "5803ec7d9e404b15e9f780940511fa4b", (_HOME,)),
    Archive("omniglot-py/images_evaluation.zip", "d12cc2d01f83d2333ef65a9cc40c374a", (_HOME,)),
)
RUNS = Archive(
    "omniglot-py/all_runs.zip",
    "2b7eb55f2e65b32953c4ee7b6f4c7f3a",
    (_HOME + "one-shot-classification/",),
)
_DRAWERS = 20
_CACHE_VERSION = 1


def omniglot(
    split: str = "vinyals",
    *,
    rotations: bool = True,
    validation: bool = False,
    size: int = 28,
    antialias: bool = True,
) -> tuple[ImageSet, ImageSet]:
    """Return ``(train, test)``, which share no character. Ink is high and paper is 0.

    Args:
        split: ``"vinyals"`` (1,200 and 423 characters, as in Snell et al.), ``"lake"`` (964 and
            659) or ``"first-1050"`` (1,050 and 573).
        rotations: Add each character turned by 90°, 180° and 270° as three new classes.
        validation: Hold five alphabets (172 characters) out of the training side, and return
            them in place of the test side. Choose settings on these.
        size: The side of the images, at most the original 105 pixels.
        antialias: Average the pixels when shrinking. Without it, thin strokes break up.
    """
    checks.choice("split", split, SPLITS)
    _check_size(size)
    parts = [_characters(archive, size, antialias) for archive in DRAWINGS]
    drawings = torch.cat([drawings for drawings, _ in parts])
    names = [name for _, names in parts for name in names]

    def side(*roles: str) -> ImageSet:
        kept = [i for i, name in enumerate(names) if role(split, i, name) in roles]
        title = f"Omniglot ({split})"
        return as_classes(drawings[kept], [names[i] for i in kept], title, rotations)

    if validation:
        return side("train"), side("validation")
    return side("train", "validation"), side("test")


def omniglot_runs(size: int = 28) -> Runs:
    """Return Lake's 20 runs, each a 20-way one-shot task within one evaluation alphabet.

    Score only a model trained on the ``"lake"`` split: the others train on some of these alphabets.
    """
    _check_size(size)
    members = RUNS.read()
    support, query, answers = [], [], []
    for key in (name for name in members if name.endswith("class_labels.txt")):
        items, classes = zip(*map(str.split, members[key].decode().splitlines()), strict=True)
        support.append(_decode((members[name] for name in sorted(classes)), size))
        query.append(_decode((members[name] for name in items), size))
        answers.append([sorted(classes).index(name) for name in classes])
    support_images, query_images = (torch.stack(x)[:, :, None] / 255 for x in (support, query))
    return Runs(support_images, query_images, torch.tensor(answers))


def _check_size(size: int) -> None:
    checks.counts(size=size)
    if size > PAGE:
        raise ValueError(f"size must be at most the original {PAGE} pixels, but is {size}")


def _decode(pngs: Iterable[bytes], size: int, antialias: bool = True) -> Tensor:
    paper = np.stack([np.asarray(Image.open(io.BytesIO(png)).convert("L")) for png in pngs])
    return shrink(1 - torch.from_numpy(paper) / 255, size, antialias)


def _characters(archive: Archive, size: int, antialias: bool) -> tuple[Tensor, list[str]]:
    """Return ``[characters, 20, size, size]`` bytes and the names, decoding only the first time."""
    members = None if archive.path.exists() else archive.read()
    source = checksum({"": archive.path.read_bytes()})  # so a changed file is verified again
    cache = cache_folder() / f"omniglot-v{_CACHE_VERSION}-{source}-{size}-{antialias:d}.npz"
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(cache) as stored:
        return torch.from_numpy(stored["drawings"]), stored["names"].tolist()

    members = members or archive.read()
    paths, pngs = list(members), list(members.values())
    starts = range(0, len(paths), _DRAWERS)
    names = ["/".join(paths[i].split("/")[-3:-1]) for i in starts]
    drawings = torch.stack([_decode(pngs[i : i + _DRAWERS], size, antialias) for i in starts])
    with suppress(OSError), atomically(cache) as draft:  # the cache only saves time
        np.savez(draft, drawings=drawings.numpy(), names=names)
    return drawings, names
