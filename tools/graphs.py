"""Export the functions that the page runs, from mllib's own code, to ONNX."""

import logging
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx

from mllib import models
from mllib.data.strokes import as_lines
from mllib.runtime import seeded
from mllib.widgets import forces, sketchpad

from . import playground

_aten = torch.ops.aten
# Operations that the exporter lacks or, as with sinc at 0, gets wrong. ONNX's sort is stable.
_SPELLED_OUT: dict[Any, Callable[..., Any]] = {
    _aten.sort.stable: lambda x, stable, dim=-1, descending=False: x.sort(dim, descending),
    _aten.searchsorted.Tensor: lambda ranked, values: (ranked < values[:, None]).sum(dim=1),
    _aten.sinc.default: lambda x: torch.where(x == 0, 1, (torch.pi * x).sin() / (torch.pi * x)),
}


class Graph(NamedTuple):
    """A function from named tensors to named tensors, an example, and the axes of any length."""

    function: Callable[..., Mapping[str, Tensor]]
    example: dict[str, Tensor]
    free: Mapping[str, tuple[int, ...]]


def catalogue() -> dict[str, Graph]:
    with seeded(0):
        return _sketchpad() | _force_fields() | _playground()


def _sketchpad() -> dict[str, Graph]:
    encoder = models.pretrained("omniglot-resnet").requires_grad_(False)
    lines = {"lines": as_lines(sketchpad.DOODLES["house"]).float()}
    dim = sketchpad.read(encoder, **lines)["z"].shape[1]
    episode = {"support": torch.randn(5, dim), "member": torch.eye(3)[:, [0, 1, 2, 0, 1]]}
    episode["query"] = torch.randn(1, dim)
    compare, free = partial(sketchpad.compare, "euclidean"), {"support": (0,), "member": (0, 1)}
    return {
        "sketchpad-read": Graph(partial(sketchpad.read, encoder), lines, {"lines": (0,)}),
        "sketchpad-compare": Graph(compare, episode, free),
    }


def _force_fields() -> dict[str, Graph]:
    example = {"z": torch.randn(7, 2), "labels": torch.arange(7.0) % 3}
    example["setting"] = torch.tensor(0.7)
    return {
        f"forces-{loss}-{variant}": Graph(
            partial(forces.forces, loss, variant), example, {"z": (0,), "labels": (0,)}
        )
        for loss, field in forces.FIELDS.items()
        for variant in field.variants
    }


def _playground() -> dict[str, Graph]:
    weights, shown = playground.FIRST_WEIGHTS, playground.digits()[1]
    state = torch.stack([weights, 0 * weights, 0 * weights])
    pairs = shown.sample(26)
    batch = {"state": state, "count": torch.tensor(1.0), "x": pairs.images.view(13, 2, 64)}
    batch["y"] = (torch.arange(13.0) % 4)[:, None].repeat(1, 2)
    batch |= {"setting": torch.tensor(0.5), "rate": torch.tensor(0.003)}
    steps = {
        f"playground-{name}": Graph(partial(playground.step, name), batch, {"x": (0,), "y": (0,)})
        for name in playground.LOSSES
    }
    view = {"state": state, "x": shown.images, "y": shown.labels.float()}
    view |= {"seen": (shown.labels < 7).float(), "by_direction": torch.tensor(0.0)}
    return steps | {"playground-look": Graph(playground.look, view, {})}


def _traced(graph: Graph) -> nn.Module:
    """Write the function down as plain operations, its gradients among them, for any sizes."""

    def positional(inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(graph.function(**dict(zip(graph.example, inputs, strict=True))).values())

    tracer = make_fx(positional, _SPELLED_OUT, "symbolic", _allow_non_fake_inputs=True)
    return tracer(tuple(graph.example.values())).eval()


def exported(graph: Graph) -> bytes:
    inputs, outputs = tuple(graph.example.values()), list(graph.function(**graph.example))
    free = [
        dict.fromkeys(graph.free.get(name, ()), torch.export.Dim.DYNAMIC) for name in graph.example
    ]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program: Any = torch.onnx.export(
            _traced(graph),
            (inputs,),
            input_names=list(graph.example),
            output_names=outputs,
            dynamic_shapes=(tuple(free),),
            optimize=False,  # the optimiser takes x + 1e-8 for x, and Adam then divides 0 by 0
            verbose=False,
        )
    model = program.model_proto
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        del part.metadata_props[:]  # stack traces, with the paths of this machine
    return model.SerializeToString()
