"""A pretend GPU, which finds mixed devices on a machine that has only a CPU.

Its tensors live in ordinary memory, marked as being on the device. They report ``cuda:0``, and
like real ones they refuse NumPy, and any operation that mixes them with tensors on the CPU.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..inputs import each, tensors

_MOVES = {"to", "cpu", "cuda", "type", "type_as"}
_FOLLOW_THE_FIRST = {"copy_", "view_as", "reshape_as", "expand_as", "__set__"}
_UNCHECKED = {"_has_compatible_shallow_copy_type", "backward", "grad"}


class DeviceError(RuntimeError):
    """A real GPU would have refused this."""


class PretendGPU(TorchFunctionMode):
    """Inside ``with PretendGPU():``, the device ``"cuda"`` is the pretend one."""

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__":
            return _attribute(function, args[0])
        if name in _MOVES and (name != "type" or args[1:]):
            return _moved(name, args[0], [*args[1:], *kwargs.values()])
        if name == "as_tensor" and isinstance(args[0], Tensor):
            return _moved(name, args[0], [*args[1:], *kwargs.values()])
        if name in ("numpy", "__array__") and _there(args[0]):
            raise DeviceError("a tensor on the GPU cannot become a NumPy array")

        there = _where(name, args, kwargs)
        if (device := kwargs.get("device")) is not None:
            there, kwargs["device"] = torch.device(device).type == "cuda", "cpu"
        result = function(*args, **kwargs)
        if there:
            each(_marked, tuple(result) if isinstance(result, tuple) else result)
        return result


def _there(x: Tensor) -> bool:
    return getattr(x.untyped_storage(), "on_pretend_gpu", False)


def _marked(x: Tensor) -> Tensor:
    vars(x.untyped_storage())["on_pretend_gpu"] = True
    return x


def _where(name: str, args: Any, kwargs: Any) -> bool:
    """Say whether the result is on the GPU, and refuse operands on different devices."""
    given = tensors((args, kwargs))
    if name in _FOLLOW_THE_FIRST or name in ("tensor", "new_tensor"):
        return name != "tensor" and _there(given[0])
    if name in ("__getitem__", "__setitem__"):
        x, indices = args[0], [index for index in tensors(args[1]) if index.ndim]
        if not _there(x) and any(map(_there, indices)):
            raise DeviceError("a tensor on the CPU is indexed with one on the GPU")
        given = [x, *tensors(args[2:])] if indices and _there(x) else [x]
    there = any(map(_there, given))
    stray = any(
        not _there(x) and (x.ndim or name == "stack") for x in given
    )  # lone numbers may mix
    if there and stray and name not in _UNCHECKED:
        raise DeviceError(f"{name.strip('_')} mixes a tensor on the CPU with one on the GPU")
    return there


def _attribute(getter: Callable[[Tensor], Any], x: Tensor) -> Any:
    name, value = getter.__self__.__name__, getter(x)  # type: ignore[attr-defined]
    reported = {"device": torch.device("cuda:0"), "is_cpu": False, "is_cuda": True}
    if name in (*reported, "grad") and value is not None and _there(x):
        return _marked(value) if name == "grad" else reported[name]
    return value


def _moved(name: str, x: Tensor, wishes: list[Any]) -> Tensor:
    there, dtype = {"cpu": False, "cuda": True}.get(name, _there(x)), x.dtype
    for wish in wishes:
        if isinstance(wish, Tensor):
            there, dtype = _there(wish), wish.dtype
        elif isinstance(wish, type):  # such as torch.FloatTensor
            there, dtype = wish.is_cuda, wish.dtype  # type: ignore[attr-defined]
        elif isinstance(wish, str | torch.device):
            there = torch.device(wish).type == "cuda"
        elif isinstance(wish, torch.dtype):
            dtype = wish
    result = x.to(dtype, copy=there != _there(x))
    return _marked(result) if there else result
