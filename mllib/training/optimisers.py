"""Build the optimiser that the settings ask for, and move its learning rates along the schedule."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from .settings import LR, Settings


@contextmanager
def optimising(model: nn.Module, loss: nn.Module, settings: Settings) -> Iterator[Optimizer]:
    """Yield an optimiser for both modules, and afterwards give it back its first rates."""
    optimiser = settings.optimiser
    if isinstance(optimiser, Optimizer):
        _adopt(optimiser, model, loss)
    else:
        optimiser = _built(nn.ModuleList([model, loss]), settings)
    rates = [group["lr"] for group in optimiser.param_groups]
    try:
        yield optimiser
    finally:
        set_rates(optimiser, rates, 1)
        for holder in (optimiser, model, loss):
            holder.zero_grad()


def set_rates(optimiser: Optimizer, first: list[float], factor: float) -> None:
    for group, rate in zip(optimiser.param_groups, first, strict=True):
        group["lr"] = rate * factor


def weights_of(optimiser: Optimizer) -> list[Tensor]:
    return [weight for group in optimiser.param_groups for weight in group["params"]]


def take_in(optimiser: Optimizer, module: nn.Module) -> None:
    """Add the weights of ``module`` that the user's optimiser does not have yet."""
    known = set(weights_of(optimiser))
    if new := [w for w in module.parameters() if w.requires_grad and w not in known]:
        optimiser.add_param_group({"params": new})


def follow_weights(optimiser: Any) -> None:
    """Bring the averages of the user's optimiser to the device that its weights are on."""
    if isinstance(optimiser, Optimizer):
        optimiser.load_state_dict(optimiser.state_dict())


def _adopt(optimiser: Optimizer, model: nn.Module, loss: nn.Module) -> None:
    if set(weights_of(optimiser)).isdisjoint([*model.parameters(), *loss.parameters()]):
        raise ValueError("the optimiser holds none of this model's weights: build it on this model")
    take_in(optimiser, loss)
    follow_weights(optimiser)


def _built(learners: nn.Module, settings: Settings) -> Optimizer:
    groups = _by_scale(learners, settings)
    make: Any = settings.optimiser
    listed = [{"params": weights} for weights in groups.values()]
    optimiser = make(listed) if make else AdamW(listed, LR, weight_decay=0, fused=True)
    for group, scale in zip(optimiser.param_groups, groups, strict=True):
        group["lr"] = float(scale * (settings.lr or group["lr"]))
        if settings.weight_decay:
            group["weight_decay"] = float(settings.weight_decay)
    return optimiser


def _by_scale(learners: nn.Module, settings: Settings) -> dict[float, list[Tensor]]:
    """Group the trainable weights. Of two parts that hold a weight, the inner one has its say."""
    scales = dict[Tensor, float]()
    if not set(settings.lr_scales) <= set(learners.modules()):
        raise ValueError("lr_scales names a module that is no part of the model or the loss")
    for part in learners.modules():  # from the outside in
        if part in settings.lr_scales:
            scales |= dict.fromkeys(part.parameters(), settings.lr_scales[part])
    groups = dict[float, list[Tensor]]()
    for weight in learners.parameters():
        if weight.requires_grad:
            groups.setdefault(scales.get(weight, 1), []).append(weight)
    if not groups:
        raise ValueError("the model has no trainable parameters")
    return groups
