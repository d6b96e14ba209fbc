"""A pretend GPU, for machines that have none.

Its tensors live in ordinary memory, marked as being on the device. They report ``cuda:0``, and
like real ones they refuse NumPy, and any operation that mixes them with tensors on the CPU.
"""

from contextlib import contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from mllib.inputs import each, tensors

GPU = torch.device("cuda:0")
_MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "backward", "grad"}


def on_gpu(x):
    return getattr(x.untyped_storage(), "pretend", False)


def _mark(x):
    x.untyped_storage().pretend = True
    return x


class _Mode(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("to", "cpu", "cuda"):
            return self._moved(name, *args, **kwargs)
        if name in ("numpy", "__array__") and on_gpu(args[0]):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")

        given = tensors((args, kwargs))
        if name in ("__getitem__", "__setitem__") and on_gpu(args[0]):  # takes indices from the CPU
            given = tensors((args[0], args[2:]))
        there = any(map(on_gpu, given))
        stray = any(not on_gpu(x) and x.ndim for x in given)
        if there and stray and name not in _MAY_MIX:
            raise RuntimeError(f"{name} expected all tensors to be on the same device")
        if (device := kwargs.get("device")) is not None:
            there, kwargs["device"] = torch.device(device).type == "cuda", "cpu"
            if name == "as_tensor" and isinstance(args[0], Tensor):
                return self._moved("to", args[0], device, kwargs.get("dtype"))
        result = function(*args, **kwargs)
        if there and name != "copy_":
            each(_mark, tuple(result) if isinstance(result, tuple) else result)
        return result

    def _attribute(self, getter, x):
        name, value = getter.__self__.__name__, getter(x)
        if name in ("device", "is_cpu", "is_cuda", "grad") and value is not None and on_gpu(x):
            reported = {"device": GPU, "is_cpu": False, "is_cuda": True}
            return _mark(value) if name == "grad" else reported[name]
        return value

    def _moved(self, name, x, *args, **kwargs):
        there, dtype = {"cpu": False, "cuda": True}.get(name, on_gpu(x)), x.dtype
        for part in (*args, *kwargs.values()):
            if isinstance(part, Tensor):
                there, dtype = on_gpu(part), part.dtype
            elif isinstance(part, str | torch.device):
                there = torch.device(part).type == "cuda"
            elif isinstance(part, torch.dtype):
                dtype = part
        result = x.to(dtype, copy=there != on_gpu(x))
        return _mark(result) if there else result


@contextmanager
def gpu():
    """Make ``cuda`` the default device. Its random numbers are the CPU's."""
    state = torch.get_rng_state()
    with (
        mock.patch.dict("os.environ", MLLIB_DEVICE="cuda"),
        mock.patch("mllib.runtime._seed_device"),
        mock.patch("torch.cuda.get_rng_state", return_value=state),
        mock.patch("torch.cuda.set_rng_state"),
        _Mode(),
    ):
        yield
