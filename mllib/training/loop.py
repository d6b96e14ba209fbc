"""The training loop. Every protocol in the course is this loop with a different ``Task``."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from ..runtime import evaluating, pick_device, placed, seeded
from ._cuda import accelerated
from .checkpoints import Checkpoint
from .history import History
from .settings import Settings


class TrainingError(RuntimeError):
    """Training met a loss that is NaN or infinite."""


@dataclass(frozen=True)
class Task:
    """What a protocol gives the loop.

    Args:
        batches: Yields one epoch of ``(inputs, targets)`` on the training device.
        loss: Turns the model's outputs and the targets into one number.
        steps_per_epoch: How many batches an epoch has.
        steps: How many to train on in all.
        identity: Returns whatever tells this task from another, so that a checkpoint of one
            is never resumed as the other.
    """

    batches: Callable[[], Iterable[tuple[Tensor, Any]]]
    loss: Callable[[Tensor, Any], Tensor]
    steps_per_epoch: int
    steps: int
    identity: Callable[[], Mapping[str, Any]] = dict


def fit(model: nn.Module, task: Task, settings: Settings) -> History:
    """Train ``model`` on ``task`` with Adam, and return the history."""
    device = pick_device(settings.device)
    with placed(model, device), accelerated(model, device) as forward:
        optimiser = _adam(model, settings)
        checkpoint = Checkpoint(model, optimiser, settings, task.steps, task.identity)
        history = checkpoint.resume()
        _monitor(model, task, settings, history)
        with _progress(task, settings, history) as bar:
            while (start := len(history.loss)) < task.steps:
                _training_mode(model)
                with seeded(_epoch_seed(settings, start), device):
                    for inputs, targets in islice(task.batches(), task.steps - start):
                        loss = task.loss(forward(inputs), targets)
                        history.loss.append(_finite(loss, history))
                        optimiser.zero_grad()
                        loss.backward()
                        rate = settings.rate(len(history.loss) - 1, task.steps)
                        optimiser.param_groups[0]["lr"] = rate
                        optimiser.step()
                        _monitor(model, task, settings, history)
                        bar.set_postfix_str(f"loss {history.loss[-1]:.3f}", refresh=False)
                        bar.update()
                if len(history.loss) == start:
                    raise ValueError("the task's batches() yielded nothing")
                checkpoint.save(history)
        optimiser.zero_grad()
    model.eval()
    if not any(history.loss):
        warnings.warn("the loss was 0 at every step: does any batch have a positive?", stacklevel=2)
    return history


def _training_mode(model: nn.Module) -> None:
    """Switch to training mode, but let a frozen BatchNorm keep its running averages."""
    model.train()
    for layer in model.modules():
        weights = list(layer.parameters())
        frozen = weights and not any(weight.requires_grad for weight in weights)
        if frozen and getattr(layer, "track_running_stats", False):
            layer.eval()


def _adam(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    if not weights:
        raise ValueError("the model has no trainable parameters")
    return torch.optim.AdamW(weights, settings.lr, weight_decay=settings.weight_decay, fused=True)


def _epoch_seed(settings: Settings, start: int) -> int:
    """Each epoch has a seed of its own, so a resumed run sees the batches it would have seen."""
    return hash((settings.seed, start)) % 2**32


def _progress(task: Task, settings: Settings, history: History) -> tqdm:
    done, hidden = len(history.loss), not settings.progress
    return tqdm(total=task.steps, initial=done, unit="step", leave=False, disable=hidden)


def _finite(loss: Tensor, history: History) -> float:
    value = loss.item()
    if not math.isfinite(value):
        raise TrainingError(
            f"the loss is {value} at step {len(history.loss) + 1}, so training stopped before that "
            "update. Look for NaN in the inputs, a learning rate that is too high, or a log, "
            "root or division of zero in the loss."
        )
    return value


def _monitor(model: nn.Module, task: Task, settings: Settings, history: History) -> None:
    step = len(history.loss)
    due = step % (settings.monitor_every or task.steps_per_epoch) == 0 or step == task.steps
    if settings.monitor and due and history.steps[-1:] != [step]:
        with evaluating(model), seeded(settings.seed, settings.device):  # leaves training's luck be
            history.record(settings.monitor(model))
