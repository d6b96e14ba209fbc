"""The two-stage protocol of Khosla et al. (2020): shape an embedding, then read it off."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from torch import Tensor, nn
from torch.optim import Optimizer

from .. import checks, inputs
from ..data import ImageSet
from ..data.sources import BATCH_SIZE, Data, Source, source
from ..evaluation import embedded
from ..losses import cross_entropy_loss, supcon_loss
from ..models import LinearProbe, ProjectionHead
from ..runtime import Device, evaluating, pick_device, placed, seeded
from .history import History
from .loop import fit
from .optimisers import take_in
from .settings import Options, Settings
from .supervised import BatchOptions, Loss, batch_task, train_embedding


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


def train_two_stage(
    encoder: nn.Module,
    train: Data,
    loss: Loss = supcon_loss,
    *,
    head: nn.Module | None = None,
    epochs: int = 10,
    probe_epochs: int | None = None,
    **options: Unpack[BatchOptions],
) -> TwoStage:
    """Train ``encoder`` and a projection head with ``loss``, then a probe on the frozen encoder.

    Args:
        encoder: Any module from a batch of inputs to ``[batch, dim]``.
        train: The labelled examples. Labels count from 0.
        loss: Stage 1's function of ``(embeddings, labels)``.
        head: By default a new ``ProjectionHead``. Pass ``nn.Identity()`` to go without.
        epochs: The length of stage 1.
        probe_epochs: The length of stage 2. By default, as in ``train_probe``.
        **options: Those of ``train_embedding``, for stage 1; a monitor is handed the encoder and
            head in sequence. Stage 2 shares the seed, device and progress bar, and keeps its
            checkpoint beside the first, with ``.probe`` added to the name.
    """
    examples = source(train, options.get("batch_size") or BATCH_SIZE)
    _classes(examples.labels)  # refuse now what stage 2 would refuse
    if probe_epochs is not None:
        checks.counts(probe_epochs=probe_epochs)
    if head is None:
        h = _sample_output(encoder, examples, options.get("device"))
        with seeded(options.get("seed", 0)):
            head = ProjectionHead(h[0].numel()).to(next(encoder.parameters(), h))
        if isinstance(optimiser := options.get("optimiser"), Optimizer):
            take_in(optimiser, head)
    stage1 = train_embedding(nn.Sequential(encoder, head), examples, loss, epochs=epochs, **options)

    shared: Any = {name: x for name, x in options.items() if name in ("seed", "device", "progress")}
    if options.get("checkpoint"):
        shared["checkpoint"] = Path(f"{options['checkpoint']}.probe")
    classifier, stage2 = train_probe(encoder, examples, probe_epochs, **shared)
    return TwoStage(classifier, head, stage1, stage2)


def train_probe(
    encoder: nn.Module, train: Data, epochs: int | None = None, **options: Unpack[BatchOptions]
) -> tuple[nn.Sequential, History]:
    """Stage 2: fit a linear classifier to a frozen encoder. Return the two joined, and the history.

    The encoder runs once, in eval mode, so neither its weights nor its BatchNorm statistics
    change. The default is 5 ``epochs``, or as many as a small set needs to make 500 steps.
    ``options`` are those of ``train_embedding``, but for augmentation. A monitor is handed the
    joined classifier.
    """
    examples = source(train)
    with seeded(options.get("seed", 0)):
        h = embedded(encoder, examples, options.get("device"))
        probe = LinearProbe(h.images.shape[1], _classes(h.labels), _temperature(h.images))
    return _fit_probe(encoder, probe, h, examples, epochs, dict(options))


def _fit_probe(
    encoder: nn.Module,
    probe: nn.Module,
    h: ImageSet,
    examples: Source,
    epochs: int | None,
    options: dict[str, Any],
) -> tuple[nn.Sequential, History]:
    if options.get("augment"):
        raise ValueError("train_probe embeds each image once, so it cannot augment")
    sample = _sample_output(encoder, examples, options.get("device"))
    between = [nn.Flatten()] if sample.ndim > 2 else []
    classifier = nn.Sequential(
        encoder, *between, probe.to(next(encoder.parameters(), sample))
    ).eval()

    batch_only = BatchOptions.__optional_keys__ - Options.__optional_keys__
    batching = {name: options.pop(name) for name in set(options) & batch_only}
    settings = Settings(**options)
    if monitor := settings.monitor:
        settings = replace(settings, monitor=lambda _: monitor(classifier))
    if epochs is None:
        epochs = _enough_epochs(len(h), batching.get("batch_size") or BATCH_SIZE)
    task = batch_task(h, cross_entropy_loss, settings, epochs, **batching)

    # The last digits of h differ between machines, so a checkpoint records what h was made from.
    frozen = encoder, encoder.state_dict()
    identity = {**task.identity(), "model": frozen, "batches": examples}
    task = replace(task, identity=lambda: identity)
    with placed(encoder, pick_device(settings.device)):  # a monitor finds both halves together
        return classifier, fit(probe, task, settings)


def _sample_output(encoder: nn.Module, examples: Source, device: Device) -> Tensor:
    with seeded(0):
        x, _ = next(examples.whole(2))
    with placed(encoder, device := pick_device(device)), evaluating(encoder):
        h = inputs.call(encoder, inputs.moved(x, device))
    checks.tensor("the encoder's output", h)
    return h.cpu()


def _classes(labels: Tensor) -> int:
    if len(labels) == 0 or labels.min() < 0:
        raise ValueError("a linear probe needs a training set whose labels count from 0")
    return int(labels.max()) + 1


def _enough_epochs(examples: int, batch_size: int) -> int:
    checks.counts(batch_size=batch_size)
    return max(5, math.ceil(500 / math.ceil(examples / batch_size)))


def _temperature(h: Tensor) -> float:
    """Give the probe features of length about 16, whatever the encoder's own scale."""
    return (h.float().norm(dim=1).mean().item() or 1) / 16
