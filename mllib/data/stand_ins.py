"""Small built-in sets that take the place of the groceries and the intents, with no network."""

import io
from functools import partial
from itertools import product

import torch
from PIL import Image, ImageOps

from .glyph_data import glyphs
from .grocery_data import Photos
from .image_set import ImageSet
from .intent_data import Sentences
from .pictures import photo


def glyph_photos() -> tuple[Photos, Photos, Photos]:
    """Return ``(train, test, catalogue)`` like the groceries', of 81 glyphs at 32 pixels."""
    letters = glyphs(rotations=False)[0]
    letters = letters[letters.labels < 81]
    drawing = torch.arange(len(letters)) % 20

    def saved(some: ImageSet, paper: str) -> Photos:
        files = [io.BytesIO() for _ in some.labels]
        for file, ink in zip(files, (255 * some.images[:, 0]).byte().numpy(), strict=True):
            ImageOps.colorize(Image.fromarray(ink), paper, "navy").save(file, format="png")
        contents, names = (
            [file.getvalue() for file in files],
            tuple(f"glyph {c}" for c in range(81)),
        )
        return Photos(contents, some.labels, letters.name, names, partial(photo, size=32))

    train, test = (saved(letters[drawing // 6 == side], "wheat") for side in (0, 1))
    return train, test, saved(letters[drawing == 19], "white")


def phrases(*, validation: bool = False) -> tuple[Sentences, Sentences]:
    """Return ``(train, test)`` like ``intents``, but built in: 30 intents, made from templates."""
    verbs = ("book", "cancel", "move", "confirm", "find")
    wishes = list(product(verbs, ("flight", "table", "taxi", "room", "ticket", "lesson")))
    openings = ("please", "can you", "I want to", "help me", "kindly", "I would like you to")
    endings = ("today", "for me", "for tomorrow", "right now", "next week", "if you can")
    frames = [f"{opening} {{}} my {{}} {ending}" for opening, ending in product(openings, endings)]
    others = list(product(("paint", "weigh", "sell"), ("fence", "piano", "goat")))

    def side(own: list[str]) -> Sentences:
        texts, strangers = ([f.format(*x) for x in some for f in own] for some in (wishes, others))
        labels = torch.arange(len(wishes)).repeat_interleave(len(own))
        return Sentences(texts, labels, "phrases", tuple(map("_".join, wishes)), strangers)

    return side(frames[::2]), side(frames[1::4] if validation else frames[3::4])
