"""A network's input is a tensor, or a tuple or dict of them. These functions take any of those."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn


def each(function: Callable[[Tensor], Any], inputs: Any) -> Any:
    """Return ``inputs`` with ``function`` applied to every tensor. Anything else stays as it is."""
    if isinstance(inputs, Tensor):
        return function(inputs)
    if isinstance(inputs, Mapping):
        return {name: each(function, part) for name, part in inputs.items()}
    if isinstance(inputs, tuple | list):
        parts = [each(function, part) for part in inputs]
        return getattr(inputs, "_make", type(inputs))(parts)  # a named tuple keeps its names
    return inputs


def leaves(inputs: Any) -> Iterator[Any]:
    """Yield everything that ``inputs`` holds, at any depth."""
    if isinstance(inputs, Mapping | tuple | list):
        for part in inputs.values() if isinstance(inputs, Mapping) else inputs:
            yield from leaves(part)
    else:
        yield inputs


def tensors(inputs: Any) -> list[Tensor]:
    return [x for x in leaves(inputs) if isinstance(x, Tensor)]


def moved(inputs: Any, device: torch.device | str) -> Any:
    return each(lambda x: x.to(device), inputs)


def rows(inputs: Any, index: Any) -> Any:
    """Return the examples that ``index`` picks."""
    return each(lambda x: x[index], inputs)


def rows_at(inputs: Any, positions: Tensor) -> Any:
    """The same for ``[n]`` positions from 0, and quicker."""
    return each(lambda x: x.index_select(0, positions.to(x.device)), inputs)


def call(model: nn.Module, inputs: Any) -> Any:
    """Run ``model``. A tuple or dict is spread over its arguments if they fit, or goes whole."""
    try:
        return _call(model, inputs)
    except RuntimeError as error:
        given, own = _float_types(tensors(inputs)), _float_types(model.parameters())
        if own and given - own and re.search("type|Double|Half|BFloat", str(error)):
            raise TypeError(
                f"the inputs are {min(given - own)}, but the network's weights are {min(own)}. "
                f"Convert the inputs with .to({min(own)})."
            ) from error
        raise


def _float_types(some: Iterable[Tensor]) -> set[str]:
    return {str(x.dtype) for x in some if x.is_floating_point()}


def _call(model: nn.Module, inputs: Any) -> Any:
    if isinstance(inputs, Tensor):
        return model(inputs)
    if type(model) is nn.Sequential:
        for layer in model:
            inputs = _call(layer, inputs)
        return inputs
    spread = isinstance(inputs, tuple | list) and all(isinstance(x, Tensor) for x in inputs)
    args, kwargs = ((), inputs) if isinstance(inputs, Mapping) else (inputs, {})
    if (spread or kwargs) and _accepts(model, args, kwargs):
        return model(*args, **kwargs)
    return model(inputs)


def _accepts(model: nn.Module, args: Any, kwargs: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(model.forward).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def flattened(outputs: Any) -> Any:
    """Return ``[batch, ...]`` as ``[batch, dim]``: one embedding for each example."""
    return outputs.flatten(1) if isinstance(outputs, Tensor) and outputs.ndim > 2 else outputs
