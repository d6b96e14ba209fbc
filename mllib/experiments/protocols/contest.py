"""Cross-entropy against the contrastive losses, each tuned on validation images."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ... import data, evaluation, losses, models, training
from ..runner import Outcome, Runner
from .wang import DATASETS, SEEDS

# Each method's loss, the setting that is tuned, and the three values that it may take.
METHODS: dict[str, tuple[Callable[..., Tensor], str, tuple[float, ...]]] = {
    "cross-entropy": (losses.cross_entropy_loss, "temperature", (0.25, 0.0625, 0.015625)),
    "Hadsell": (partial(losses.contrastive_loss, distance="cosine"), "margin", (0.25, 0.5, 1.0)),
    "triplet": (losses.triplet_loss, "margin", (0.1, 0.3, 1.0)),
    "N-pair": (losses.npair_loss, "temperature", (0.05, 0.15, 0.45)),
    "SupCon": (losses.supcon_loss, "temperature", (0.05, 0.15, 0.45)),
}


def _nudged(images: Tensor) -> Tensor:
    """Roll the whole batch by up to one pixel each way."""
    return images.roll(torch.randint(-1, 2, (2,)).tolist(), dims=(2, 3))


def _speckled(images: Tensor, p: float) -> Tensor:
    """``F.dropout(images, p)``, in under half the time on a CPU.

    It draws other random numbers, so swapping one for the other changes a record's digits.
    """
    return torch.rand_like(images).gt_(p).mul_(images).div_(1 - p)


AUGMENTATIONS: dict[str, Any] = {
    "one-pixel shifts": _nudged,
    "pixel dropout": partial(F.dropout, p=0.1),
    "heavy pixel dropout": partial(_speckled, p=0.2),
    "affine": partial(data.random_affine, rotation=0.12, scale=0.08, shear=0.08, shift=0.05),
}
RECIPE = {"network": "mlp", "augment": "pixel dropout", "lr": 3e-3, "batch_size": 256}
CONTEST: dict[str, dict[str, Any]] = {
    "fashion-mnist": {"epochs": 40, "augment": "heavy pixel dropout", "levelled": True},
    "mnist": {"epochs": 15, "augment": "one-pixel shifts"},
}
CONDITIONS: dict[str, dict[str, Any]] = {
    "500 labels": {"images": 500, "epochs": 100},
    "10,000 labels, 40% random": {"images": 10_000, "noise": 0.4, "epochs": 20},
    "10,000 labels, convolutions": {
        "images": 10_000,
        "network": "conv",
        "augment": "affine",
        "batch_size": 128,
        "epochs": 20,
        "views": 2,
    },
}


@cache
def _loaded(dataset: str) -> tuple[data.ImageSet, data.ImageSet]:
    return data.load(dataset)


def _sets(dataset: str, scored_on: str, images: int, noise: float) -> tuple[data.ImageSet, ...]:
    """Return the images to train on and to score on. Only training labels are ever spoiled."""
    train, scored = _loaded(dataset)
    if scored_on == "validation":
        train, scored = train.split(0.1)
    train = train[torch.randperm(len(train))[:images]]
    spoiled = torch.rand(len(train)) < noise
    labels = torch.where(spoiled, torch.randint_like(train.labels, 10), train.labels)
    return replace(train, labels=labels), scored


def _levelled(train: data.ImageSet, scored: data.ImageSet) -> tuple[data.ImageSet, ...]:
    """Brighten dark pixels with a square root, and subtract the mean training image."""
    mean = train.images.sqrt().mean(dim=0)
    return tuple(replace(part, images=part.images.sqrt() - mean) for part in (train, scored))


def _encoder(network: str) -> nn.Module:
    if network == "mlp":
        return models.MLPEncoder()
    blocks = models.Conv4(width=32)
    del blocks.rest[1:]  # two blocks leave 7 × 7 positions for the MLP to read
    return nn.Sequential(blocks, models.MLPEncoder(32 * 7 * 7))


def trial(
    run: dict[str, Any],
    dataset: str,
    method: str,
    value: float,
    scored_on: str,
    network: str,
    augment: str,
    condition: str = "all labels",
    images: int = 60_000,
    noise: float = 0.0,
    levelled: bool = False,
    **recipe: Any,
) -> Outcome:
    train, scored = _sets(dataset, scored_on, images, noise)
    if levelled:
        train, scored = _levelled(train, scored)
    encoder, options = _encoder(network), recipe | run | {"augment": AUGMENTATIONS[augment]}
    function, setting, _ = METHODS[method]
    loss = partial(function, **{setting: value})
    if method == "cross-entropy":
        classifier = nn.Sequential(encoder, models.LinearProbe())
        history = training.train_embedding(classifier, train, loss, **options)
    else:
        classifier, _, history, _ = training.train_two_stage(encoder, train, loss, **options)
    tightness = evaluation.tightness(evaluation.embed(encoder, scored.images), scored.labels)
    accuracy = evaluation.accuracy(classifier, scored)
    return Outcome(
        {"accuracy": accuracy, "tightness of h": tightness}, {"loss": history.smoothed(20)[1]}
    )


def _contest(runner: Runner, methods: Iterable[str], tuning_epochs: int, **recipe: Any) -> None:
    """Pick each method's value by validation accuracy, and only then train for the test."""
    for method in methods:
        attempt = partial(runner.trial, trial, method=method, **recipe)
        tuning = [
            attempt(value=value, scored_on="validation", epochs=tuning_epochs, seed=0)
            for value in METHODS[method][2]
        ]
        best = max(tuning, key=lambda tried: tried.scores["accuracy"])
        for seed in SEEDS:
            attempt(value=best.settings["value"], scored_on="test", seed=seed)


def protocol(runner: Runner) -> None:
    for dataset, changes in CONTEST.items():
        recipe = RECIPE | {"dataset": dataset, "lr": 2e-3, "schedule": "warm-cosine"} | changes
        _contest(runner, METHODS, changes["epochs"] // 5, **recipe)


def conditions(runner: Runner) -> None:
    for (condition, changes), dataset in product(CONDITIONS.items(), DATASETS):
        recipe = RECIPE | changes | {"condition": condition, "dataset": dataset}
        tuning_epochs = changes["epochs"] // (4 if recipe["network"] == "conv" else 1)
        _contest(runner, ("cross-entropy", "SupCon"), tuning_epochs, **recipe)
