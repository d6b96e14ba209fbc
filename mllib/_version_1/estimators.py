"""Bring the state of a pickled estimator up to date."""

from typing import Any

from torch import nn


def upgrade(state: dict[str, Any]) -> None:
    if "distance" in state:  # a PrototypeClassifier
        state["squared"] = True
    for network in (x for x in state.values() if isinstance(x, nn.Module)):
        for part in network.modules():
            if type(part).__name__ in ("Conv4", "Trunk", "Residual"):
                _as_built_today(part)


def _as_built_today(network: nn.Module) -> None:
    """Our blocks pooled before their ReLU, which worked in place. The function is the same."""
    for block in network.modules():
        if isinstance(block, nn.ReLU):
            block.inplace = False
        if isinstance(block, nn.Sequential) and [*map(type, block)][2:] == [nn.MaxPool2d, nn.ReLU]:
            block[2], block[3] = block[3], block[2]
