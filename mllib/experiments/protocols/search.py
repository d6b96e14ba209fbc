"""Five losses on one budget, judged by searching among classes that training never saw."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn

from ... import data, evaluation, losses, models, training
from ...sphere import unit
from ..records import Trial
from ..runner import Outcome, Runner

DIM, SEEDS = 64, (0, 1, 2)
RECIPE = {"epochs": 2, "batch_size": 256, "lr": 1e-2, "schedule": "warm-cosine"}
# Each method's setting that is tuned, and the middle of the first three values that it tries.
METHODS = {
    "cross-entropy": ("temperature", 0.5),
    "cosine softmax": ("scale", 16),
    "ArcFace": ("margin", 0.25),
    "triplet": ("margin", 0.2),
    "SupCon": ("temperature", 0.05),
}
MOST_VALUES, LIMITS = 5, {"ArcFace": math.pi / 2}


def _contestant(method: str, f: nn.Module, classes: int, **setting: float) -> tuple[nn.Module, Any]:
    """Return what to train, and its loss."""
    if method == "cross-entropy":
        probe = models.LinearProbe(DIM, classes, **setting)
        return nn.Sequential(f, probe), losses.cross_entropy_loss
    if method in ("cosine softmax", "ArcFace"):
        return f, losses.ArcFace(classes, DIM, **{"margin": 0.0, **setting})
    loss: Any = losses.triplet_loss if method == "triplet" else losses.supcon_loss
    return nn.Sequential(f, models.mlp.UnitNorm()), partial(loss, **setting)


def trial(
    run: dict[str, Any], method: str, setting: dict[str, float], scored_on: str, **recipe: Any
) -> Outcome:
    train, unseen = data.omniglot("vinyals", validation=scored_on == "validation")
    encoder = nn.Sequential(models.Conv4(), nn.BatchNorm1d(DIM))
    network, loss = _contestant(method, encoder, len(train.classes), **setting)
    history = training.train_embedding(network, train, loss, **recipe, **run)
    found = evaluation.retrieval(unit(evaluation.embed(encoder, unseen.images)), unseen.labels)
    scores = {"Recall@1": found.recall_at_1, "MAP@R": found.map_at_r}
    return Outcome(scores, {"loss": history.smoothed(20)[1]})


def _tuned(attempt: Callable[..., Trial], method: str, kept: dict) -> dict[str, float]:
    """Try values a factor of 2 apart on validation classes, until the best is at neither end."""
    (name, middle), found = METHODS[method], dict[float, float]()
    waiting = [middle / 2, middle, middle * 2]
    while waiting and len(found) < MOST_VALUES:
        value = waiting.pop(0)
        tried = attempt(setting=kept | {name: value}, scored_on="validation", seed=0)
        found[value] = tried.scores["MAP@R"]
        best = max(found, key=found.__getitem__)
        beside = (x for x in (best / 2, best * 2) if x <= LIMITS.get(method, math.inf))
        waiting = waiting or [x for x in beside if x not in found]
    return kept | {name: best}


def protocol(runner: Runner) -> None:
    chosen: dict[str, dict[str, float]] = {}
    for method in METHODS:
        balanced = method in ("triplet", "SupCon")
        attempt = partial(runner.trial, trial, method=method, balanced=balanced, **RECIPE)
        kept = chosen["cosine softmax"] if method == "ArcFace" else {}
        chosen[method] = _tuned(attempt, method, kept)
        for seed in SEEDS:
            attempt(setting=chosen[method], scored_on="test", seed=seed)
    for seed in SEEDS:  # the last method again, with nothing changed but the sampler
        attempt(setting=chosen[method], scored_on="test", seed=seed, balanced=False)
