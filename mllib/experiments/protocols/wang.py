"""Wang's comparison as his code has it, and with its double softmax mended."""

from functools import partial
from itertools import product
from typing import Any

from torch import nn

from ... import data, evaluation, losses, models, training
from ..runner import Outcome, Runner

DATASETS, SEEDS = {"mnist": "MNIST", "fashion-mnist": "Fashion-MNIST"}, range(5)
RECIPE = {"epochs": 20, "batch_size": 32, "lr": 1e-3, "schedule": "constant"}


def _classify(
    body: nn.Module, sets: tuple[data.ImageSet, ...], softmaxes: int, options: dict[str, Any]
) -> list[float]:
    """Train ``body`` and a linear layer, and return the test accuracy after each epoch.

    Like Wang we watch the test set. Nothing is chosen by it: the last epoch is the one reported.
    """
    train, test = sets
    last = nn.Softmax(dim=1) if softmaxes == 2 else nn.Identity()  # the loss has a softmax too
    history = training.train_cross_entropy(
        nn.Sequential(body, models.LinearProbe(), last),
        train,
        monitor=lambda model: {"accuracy": evaluation.accuracy(model, test)},
        **options,
    )
    return history["accuracy"][1:]


def _probe(
    encoder: nn.Module, sets: tuple[data.ImageSet, ...], softmaxes: int, options: dict[str, Any]
) -> list[float]:
    frozen = tuple(evaluation.embedded(encoder, x) for x in sets)
    checkpoint = f"{options['checkpoint']}.probe{softmaxes}"
    return _classify(nn.Identity(), frozen, softmaxes, options | {"checkpoint": checkpoint})


def trial(run: dict[str, Any], dataset: str, method: str, **recipe: Any) -> Outcome:
    sets, options = data.load(dataset), recipe | run
    encoder = models.MLPEncoder()
    layers: dict[str, nn.Module] = {"h": encoder}
    if method == "Hadsell":
        layers["z"] = nn.Sequential(encoder, models.ProjectionHead())
        loss = partial(losses.contrastive_loss, distance="cosine")  # on shuffled batches, as his
        training.train_embedding(layers["z"], sets[0], loss, balanced=False, **options)
        curves = {"probe, softmax twice": _probe(encoder, sets, 2, options)}
    else:
        softmaxes = 2 if method == "softmax twice" else 1
        curves = {"one stage": _classify(encoder, sets, softmaxes, options)}
    if method != "softmax twice":  # on cross-entropy's encoder, the control for a smooth curve
        curves["probe"] = _probe(encoder, sets, 1, options)

    scores = {name: curve[-1] for name, curve in curves.items()}
    for name, layer in layers.items():
        embeddings = evaluation.embed(layer, sets[1].images)
        scores[f"tightness of {name}"] = evaluation.tightness(embeddings, sets[1].labels)
    return Outcome(scores, curves)


def protocol(runner: Runner) -> None:
    for seed, dataset in product(SEEDS, DATASETS):
        for method in ("softmax twice", "cross-entropy", "Hadsell"):
            runner.trial(trial, dataset=dataset, method=method, **RECIPE, seed=seed)
