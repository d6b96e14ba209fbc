"""Tell ordinary execution from the kinds in which a tensor has no value to look at."""

import torch
from torch.autograd import forward_ad

_TRACERS = (torch._C._TorchDispatchModeKey.PROXY, torch._C._TorchDispatchModeKey.FAKE)


def traced() -> bool:
    """Say whether ``torch.func``, a compiler, an exporter or forward-mode autograd is watching."""
    return (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
        or any(torch._C._get_dispatch_mode(tracer) is not None for tracer in _TRACERS)
    )
