"""Describe a network as plain data, from which it can be built again without running any code."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from .conv4 import Conv4
from .mlp import LinearProbe, MLPEncoder, ProjectionHead, UnitNorm
from .resnet import ResNet
from .text import BagOfWords
from .zero_shot import DescribedPrototypes


def _mlp(network: Any) -> dict[str, Any]:
    (hidden, inputs), dim = network.layers[1].weight.shape, network.layers[3].out_features
    return {"inputs": inputs, "hidden": hidden, "dim": dim}


# Each kind of network, and how to read its constructor's arguments off it.
_ARGUMENTS: dict[type, Callable[[Any], dict[str, Any]]] = {
    Conv4: lambda f: f.arguments,
    ResNet: lambda f: f.arguments,
    MLPEncoder: _mlp,
    ProjectionHead: _mlp,
    LinearProbe: lambda f: {
        "dim": f.in_features,
        "classes": f.out_features,
        "temperature": float(f.temperature),
    },
    DescribedPrototypes: lambda f: {
        "descriptions": list(f.descriptions.shape),  # its values are among the weights
        "dim": f.phi.out_features,
        "temperature": float(f.temperature),
    },
    BagOfWords: lambda f: {"dim": f.table.shape[1], "rows": len(f.table)},
    UnitNorm: lambda f: {},
    nn.Identity: lambda f: {},
    nn.Flatten: lambda f: {"start_dim": f.start_dim, "end_dim": f.end_dim},
    nn.Linear: lambda f: {
        "in_features": f.in_features,
        "out_features": f.out_features,
        "bias": f.bias is not None,
    },
    nn.Sequential: lambda f: {name: blueprint(layer) for name, layer in f._modules.items()},
}
_KINDS = {kind.__name__: kind for kind in _ARGUMENTS}


def blueprint(network: Any) -> tuple[str, dict[str, Any]]:
    """Return the name of the architecture, and its arguments."""
    if type(network) not in _ARGUMENTS:
        raise TypeError(
            f"a network to save must be made of {', '.join(_KINDS)}, "
            f"but has a {type(network).__name__}"
        )
    return type(network).__name__, _ARGUMENTS[type(network)](network)


def built(architecture: str, arguments: dict[str, Any]) -> nn.Module:
    kind = _KINDS[architecture]
    if kind is nn.Sequential:
        return nn.Sequential(OrderedDict((name, built(*x)) for name, x in arguments.items()))
    if kind is DescribedPrototypes:
        arguments = arguments | {"descriptions": torch.zeros(arguments["descriptions"])}
    return kind(**arguments)
