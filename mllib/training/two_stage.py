"""The two-stage protocol of Khosla et al. (2020): shape an embedding, then read it off."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor, nn

from .. import checks
from ..data import ImageSet
from ..evaluation import embed
from ..losses import supcon_loss
from ..models import LinearProbe, ProjectionHead
from ..runtime import seeded
from .history import History
from .supervised import BATCH_SIZE, Loss, train_cross_entropy, train_embedding


class TwoStage(NamedTuple):
    """The result of ``train_two_stage``.

    Args:
        classifier: The encoder followed by the probe: images in, logits out.
        head: The projection head, which the classifier does not use.
        stage1: The history of the encoder and head.
        stage2: The history of the probe.
    """

    classifier: nn.Sequential
    head: nn.Module
    stage1: History
    stage2: History


def train_probe(
    encoder: nn.Module, train: ImageSet, epochs: int | None = None, **options: Any
) -> tuple[nn.Sequential, History]:
    """Stage 2: fit a linear classifier to a frozen encoder. Return the two joined, and the history.

    The encoder runs once, in eval mode, so neither its weights nor its BatchNorm statistics
    change. The default is 5 ``epochs``, or as many as a small set needs to make 500 steps.
    ``options`` are those of ``train_embedding``, but for augmentation. A monitor is handed the
    joined classifier.
    """
    if options.get("augment"):
        raise ValueError("train_probe embeds each image once, so it cannot augment")
    h = embed(encoder, train.images, device=options.get("device"))
    with seeded(options.get("seed", 0)):
        probe = LinearProbe(h.shape[1], _classes(train), temperature=_probe_temperature(h))
    classifier = nn.Sequential(encoder, probe.to(next(encoder.parameters(), h)))
    if monitor := options.get("monitor"):
        options["monitor"] = lambda _: monitor(classifier)
    epochs = _enough_epochs(train, options) if epochs is None else epochs
    history = train_cross_entropy(probe, replace(train, images=h), epochs=epochs, **options)
    return classifier.eval(), history


def train_two_stage(
    encoder: nn.Module,
    train: ImageSet,
    loss: Loss = supcon_loss,
    *,
    head: nn.Module | None = None,
    probe_epochs: int | None = None,
    **options: Any,
) -> TwoStage:
    """Train ``encoder`` and a projection head with ``loss``, then a probe on the frozen encoder.

    Args:
        encoder: Any module from a batch of images to ``[batch, dim]``.
        train: The labelled images. Labels count from 0.
        loss: Stage 1's function of ``(embeddings, labels)``.
        head: By default a new ``ProjectionHead``. Pass ``nn.Identity()`` to go without.
        probe_epochs: The length of stage 2. By default, as in ``train_probe``.
        **options: Those of ``train_embedding``, for stage 1; a monitor is handed the encoder and
            head in sequence. Stage 2 shares the seed, device and progress bar, and keeps its
            checkpoint beside the first, with ``.probe`` added to the name.
    """
    _classes(train)  # refuse now what stage 2 would refuse
    if probe_epochs is not None:
        checks.counts(probe_epochs=probe_epochs)
    if head is None:
        h = embed(encoder, train.images[:2], device=options.get("device"))
        with seeded(options.get("seed", 0)):
            head = ProjectionHead(h.shape[1]).to(next(encoder.parameters(), h))
    stage1 = train_embedding(nn.Sequential(encoder, head), train, loss, **options)

    shared = {name: x for name, x in options.items() if name in ("seed", "device", "progress")}
    if options.get("checkpoint"):
        shared["checkpoint"] = Path(f"{options['checkpoint']}.probe")
    classifier, stage2 = train_probe(encoder, train, epochs=probe_epochs, **shared)
    return TwoStage(classifier, head, stage1, stage2)


def _classes(train: ImageSet) -> int:
    if len(train) == 0 or train.labels.min() < 0:
        raise ValueError("a linear probe needs a training set whose labels count from 0")
    return int(train.labels.max()) + 1


def _enough_epochs(train: ImageSet, options: dict[str, Any]) -> int:
    batch_size = options.get("batch_size", BATCH_SIZE)
    checks.counts(batch_size=batch_size)
    return max(5, math.ceil(500 / math.ceil(len(train) / batch_size)))


def _probe_temperature(h: Tensor) -> float:
    """Give the probe features of length about 16, whatever the encoder's own scale."""
    return (h.norm(dim=1).mean().item() or 1) / 16
