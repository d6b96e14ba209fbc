"""What a protocol gives the training loop."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Task:
    """What to train on, for ``fit``.

    Args:
        batches: Yields one epoch of ``(inputs, targets)``. ``fit`` moves them to the device.
        loss: Turns the model's outputs and the targets into one number. If it is a module, or a
            ``partial`` that holds modules or parameters, those are trained with the model.
        steps_per_epoch: How many batches an epoch has.
        steps: How many to train on in all.
        identity: Returns more things, by name, that a checkpoint must find unchanged. It already
            compares the ``"model"``, the ``"loss"`` and the ``"batches"``; an entry with one of
            those names stands in its place.
        generators: Any of your own that ``batches`` draws from. A checkpoint keeps their state.
    """

    batches: Callable[[], Iterable[tuple[Any, Any]]]
    loss: Callable[[Any, Any], Tensor]
    steps_per_epoch: int
    steps: int
    identity: Callable[[], Mapping[str, Any]] = dict
    generators: Sequence[torch.Generator] = ()

    def learners(self) -> nn.ModuleList:
        """Return the parts of the loss that have weights of their own."""
        return nn.ModuleList(_modules(self.loss))


def _modules(loss: Any) -> Iterator[nn.Module]:
    owner = getattr(loss, "__self__", loss)  # a module's method stands for the module
    if isinstance(owner, nn.Module):
        yield owner
    elif isinstance(loss, nn.Parameter):
        yield nn.ParameterList([loss])
    elif isinstance(loss, partial):
        for part in (loss.func, *loss.args, *loss.keywords.values()):
            yield from _modules(part)
