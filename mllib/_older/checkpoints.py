"""A version-1 checkpoint knows its run by fingerprints, so we take the same ones to compare."""

import hashlib
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ..runtime import evaluating, pick_device, seeded


def changes_since_older(
    saved: dict[str, Any], parts: dict[str, Any], model: nn.Module, loss: Callable[..., Tensor]
) -> list[str]:
    """Say how the run that ``parts`` describes differs from the saved one."""
    now = parts | {"model": _layout(model)}
    if parts["model"] is not model:  # a linear probe, whose temperature varies by machine
        now["model"] = saved["run"]["model"]
    if "the labels' digest" in saved["run"] and hasattr(parts["batches"], "whole"):
        now |= _fingerprints(parts, model, loss)
    changes = [
        f"{name} was {before!r} and is now {now.get(name)!r}"
        for name, before in saved["run"].items()
        if not _same(before, now.get(name))
    ]
    weights = sum(weight.requires_grad for weight in model.parameters())
    as_then = parts["optimiser"] is torch.optim.AdamW and len(parts["weights"].split()) == weights
    if not as_then or parts["keep_best"] or "group 1's weights" in parts:
        changes.append("it trained the model alone, with the default optimiser and no keep_best")
    return changes


def _same(before: Any, now: Any) -> bool:
    if isinstance(before, float) and isinstance(now, float):
        return math.isclose(before, now, rel_tol=1e-4)
    return before == now


def _digest(x: Tensor) -> str:
    return hashlib.sha256(x.cpu().numpy().tobytes()).hexdigest()[:16]


def _fixed(*shape: int) -> Tensor:
    return (torch.arange(math.prod(shape), dtype=torch.float64) ** 2).sin().float().view(shape)


def _layout(model: nn.Module) -> str:
    shapes = [n for weight in model.state_dict().values() for n in (*weight.shape, -1)]
    temperatures = [getattr(layer, "temperature", None) for layer in model.modules()]
    fixed = [t for t in temperatures if isinstance(t, int | float)]
    return f"layout {_digest(torch.tensor(shapes + fixed, dtype=torch.float64))}"


def _fingerprints(parts: dict[str, Any], model: nn.Module, loss: Any) -> dict[str, Any]:
    device = pick_device()
    x, y = (torch.cat(side).to(device) for side in zip(*parts["batches"].whole(), strict=True))
    if parts["model"] is not model:
        with evaluating(encoder := parts["model"][0]):
            x = torch.cat([encoder(batch).flatten(1) for batch in x.split(256)])
    with evaluating(model):
        dim = model(x[:2])[0].numel()

    rows = x.reshape(len(x), -1)
    shadow = (rows @ _fixed(rows.shape[1]).to(rows)).cpu().double()
    found: dict[str, Any] = {"the labels' digest": _digest(y), "the augmentation's effect": None}
    found["the images' signature"] = (shadow.square() * (1 + _fixed(len(rows)))).mean().item()
    with seeded(0, device), torch.no_grad():
        if augment := parts["augment"]:
            sample = _fixed(2, *x.shape[1:]).abs().to(x)
            found["the augmentation's effect"] = (augment(sample) - sample).square().mean().item()
        if "ways" in parts:
            z = _fixed(parts["ways"] * (parts["shots"] + parts["queries"]), dim)
            return found | {"the loss on a fixed episode": loss(z.to(x), None).item()}
        size = 12 * parts["views"]
        z = _fixed(size, dim) * torch.logspace(-1.5, 0.5, size)[:, None] / dim**0.5
        labels = y.unique()[:3].repeat(12)[:12].repeat_interleave(parts["views"])
        return found | {"the loss on a fixed batch": loss(z.to(x), labels).item()}
