"""The training loop: ``train_step``, with a schedule, a monitor and a checkpoint around it."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from .. import inputs, runtime
from .._fast.layers import accelerated
from ..progress import progress
from .checkpoints import Checkpoint
from .history import History
from .monitor import Monitor
from .optimisers import follow_weights, optimising, set_rates
from .settings import SCHEDULES, Settings
from .step import train_step
from .task import Task

_HINT = (
    "Look for NaN in the inputs, a learning rate that is too high, or a log, root or division of "
    "zero in the loss."
)


class TrainingError(RuntimeError):
    """Training met a loss or a weight that is NaN or infinite."""


def fit(model: nn.Module, task: Task, settings: Settings) -> History:
    """Train ``model`` on ``task``, and return the history."""
    device, loss_parts = runtime.pick_device(settings.device), task.learners()
    learners, schedule = nn.ModuleList([model, loss_parts]), SCHEDULES[settings.schedule]
    with _ready(model, loss_parts, settings), optimising(model, loss_parts, settings) as optimiser:
        rates = [group["lr"] for group in optimiser.param_groups]
        monitor = Monitor(learners, task, settings)
        checkpoint = Checkpoint(monitor, optimiser, task, settings)
        history = checkpoint.resume()
        forward, loss = _forward(model, settings), partial(_checked, task.loss, history)
        monitor.read(history)
        with progress(task.steps, "step", len(history.loss), settings.progress) as bar:
            while len(history.loss) < task.steps:
                with _epoch(learners, settings, history):
                    for batch in islice(task.batches(), task.steps - len(history.loss)):
                        set_rates(optimiser, rates, schedule(len(history.loss), task.steps))
                        x, y = inputs.moved(batch, device)
                        with accelerated(model, settings.bfloat16):
                            history.loss.append(train_step(forward, loss, optimiser, x, y))
                        monitor.read(history)
                        bar.set_postfix_str(f"loss {history.loss[-1]:.3f}", refresh=False)
                        bar.update()
                checkpoint.save(history)
        monitor.restore_best()
    model.eval()
    if not any(history.loss):
        warnings.warn("the loss was 0 at every step: does any batch have a positive?", stacklevel=2)
    return history


@contextmanager
def _ready(model: nn.Module, loss: nn.Module, settings: Settings) -> Iterator[None]:
    """Lend both to the device, and undo whatever around the call would keep them from learning."""
    device = runtime.pick_device(settings.device)
    with (
        ExitStack() as afterwards,
        torch.inference_mode(False),
        torch.enable_grad(),
        runtime.fresh_casts(),
        runtime.repeatable_kernels(),
        runtime.placed(model, device),
        runtime.placed(loss, device),
    ):
        afterwards.callback(follow_weights, settings.optimiser)
        yield


@contextmanager
def _epoch(learners: nn.ModuleList, settings: Settings, history: History) -> Iterator[None]:
    """Each epoch has a seed of its own, so a resumed run sees the batches it would have seen."""
    start = len(history.loss)
    _training_mode(learners[0])
    with runtime.seeded(hash((settings.seed, start)) % 2**32, settings.device):
        yield
    if len(history.loss) == start:
        raise ValueError("the training set is empty: the task's batches() yielded nothing")
    weights = (w for w in learners.parameters() if w.grad is not None)
    if not all(weight.isfinite().all() for weight in weights):
        raise TrainingError(f"a weight is NaN or infinite after step {len(history.loss)}. {_HINT}")


def _training_mode(model: nn.Module) -> None:
    """Switch to training mode, but let a frozen BatchNorm keep its running averages."""
    model.train()
    for layer in model.modules():
        weights = list(layer.parameters())
        frozen = weights and not any(weight.requires_grad for weight in weights)
        if frozen and getattr(layer, "track_running_stats", False):
            layer.eval()


def _forward(model: nn.Module, settings: Settings) -> Callable[[Any], Any]:
    def forward(x: Any) -> Any:
        return inputs.call(model, x)

    return torch.compile(forward) if settings.compile else forward


def _checked(loss: Callable[..., Tensor], history: History, outputs: Any, targets: Any) -> Tensor:
    """Stop before a loss that is not finite can reach the weights."""
    value = loss(outputs.contiguous() if isinstance(outputs, Tensor) else outputs, targets)
    if not math.isfinite(number := value.item()):
        raise TrainingError(
            f"the loss is {number} at step {len(history.loss) + 1}, so training stopped before "
            f"that update. {_HINT}"
        )
    return value
