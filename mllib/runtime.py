"""Where a model runs and which random numbers it sees. Each change is undone afterwards."""

import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain

import torch
from torch import nn

Device = str | torch.device | None
_borrower: ContextVar[Device] = ContextVar("borrower", default=None)


def pick_device(device: Device = None) -> torch.device:
    """Return ``device``, or ``MLLIB_DEVICE``, or the first of CUDA, MPS and the CPU that exists.

    Inside ``placed`` the default is its device, so a monitor never moves a model in training.
    """
    if device := device or _borrower.get() or os.environ.get("MLLIB_DEVICE"):
        return torch.device(device)
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@contextmanager
def placed(model: nn.Module, device: torch.device) -> Iterator[None]:
    """Lend ``model`` to ``device``, then put it back where it was."""
    home = next((t.device for t in chain(model.parameters(), model.buffers())), device)
    model.to(device)
    token = _borrower.set(device)
    try:
        yield
    finally:
        _borrower.reset(token)
        model.to(home)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Switch to eval mode without gradients, then give every layer its own mode back."""
    modes = [(layer, layer.training) for layer in model.modules()]
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for layer, mode in modes:
            layer.training = mode


@contextmanager
def seeded(seed: int, device: Device = "cpu") -> Iterator[None]:
    """Make the random numbers of the CPU and ``device`` repeat, and spare the caller's."""
    seed, device = operator.index(seed), pick_device(device)
    others = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(others, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for other in others:
            state = torch.Generator(other).manual_seed(seed).get_state()
            torch.get_device_module(other).set_rng_state(state, other)
        yield


def is_plain(model: nn.Module) -> bool:
    """Say whether no layer has a hook or a patched ``forward``, which a shortcut would skip."""
    kinds = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
    return not any(
        "forward" in vars(layer) or any(getattr(layer, kind) for kind in kinds)
        for layer in model.modules()
    )
