"""Requests to an assistant: CLINC150 (Larson et al., 2019)."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.utils.data import Dataset

from .files import Archive

_COMMIT = "828f8093932c8fe6ca7936c3d2e52903b1c523de"
CLINC150 = Archive(
    "clinc150/data_full.json",
    "30c29dc6ab78edf3b5dfa640be204cde",
    (f"https://raw.githubusercontent.com/clinc/oos-eval/{_COMMIT}/data/",),
)


@dataclass(frozen=True, eq=False, repr=False)
class Sentences(Dataset):
    """Labelled sentences. An item is ``(text, label)``.

    Args:
        texts: The sentences.
        labels: ``[n]`` integers.
        name: What to call the set in a title.
        classes: The name of each label.
        strangers: More sentences, which belong to no class at all. They are not among the items.
    """

    texts: Sequence[str]
    labels: Tensor
    name: str = "sentences"
    classes: tuple[str, ...] = ()
    strangers: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, position: int) -> tuple[str, int]:
        return self.texts[position], int(self.labels[position])

    def __repr__(self) -> str:
        return f"{self.name}: {len(self):,} sentences, {len(self.labels.unique())} classes"

    def only(self, labels: Tensor, each: int | None = None) -> "Sentences":
        """Return the sentences of some classes, or the first few of each, with their labels."""
        kept = torch.cat([(self.labels == c).nonzero()[:each, 0] for c in labels])
        return replace(self, texts=[self.texts[i] for i in kept], labels=self.labels[kept])


def intents(*, validation: bool = False) -> tuple[Sentences, Sentences]:
    """Return ``(train, test)`` of CLINC150: 100 and 30 requests for each of the same 150 intents.

    Each side's ``strangers`` are requests that are out of scope: 100 and 1,000.

    Args:
        validation: Return the validation side, with 20 of each, in place of the test side.
    """
    (content,) = CLINC150.read().values()
    sides = json.loads(content)
    classes = tuple(sorted({intent for _, intent in sides["train"]}))

    def side(name: str) -> Sentences:
        labels = torch.tensor([classes.index(intent) for _, intent in sides[name]])
        texts, strangers = ([text for text, _ in sides[x]] for x in (name, f"oos_{name}"))
        return Sentences(texts, labels, "CLINC150", classes, strangers)

    return side("train"), side("val" if validation else "test")
