"""Compare a learner's function with the library's, by value and by gradient."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import checks, inputs
from ..runtime import seeded
from .catalogue import EXERCISES, Arguments, Exercise
from .pretend_gpu import DeviceError, PretendGPU
from .procedures import JUDGES

BLANK = "Not attempted yet: the function returns nothing."
CORRECT = "Correct: the values and the gradients match mllib's."
SOUND = "Correct: it does all that it should."


class _Outcome(NamedTuple):
    value: Tensor
    gradient: Tensor | None


def check(name: str, function: Callable[..., Any]) -> bool:
    """Print the verdict on your answer to the exercise ``name``, and return whether it passed."""
    verdict = diagnose(name, function)
    print(verdict)
    return verdict in (CORRECT, SOUND)


def diagnose(name: str, function: Callable[..., Any]) -> str:
    """Return the verdict on ``function``, with the likely slip if it is one that we know.

    An error inside your function is raised as usual, so that you see its traceback.
    """
    checks.choice("name", name, [*EXERCISES, *JUDGES])
    if name in JUDGES:
        with seeded(0), torch.enable_grad():
            found = JUDGES[name](function)
        return BLANK if found is ... else f"Not yet: {found}." if found else SOUND
    exercise = EXERCISES[name]
    first = _call(function, _fresh(exercise.cases[0]))
    if first is None or first is ...:
        return BLANK
    if not isinstance(first, Tensor):
        return (
            f"Not yet: return a tensor, not a {type(first).__name__}, so that gradients can flow."
        )
    if first.numel() != 1:
        return f"Not yet: return one number, not shape {list(first.shape)}. Take the mean."
    fault = _ordinary_fault(exercise, function) or _edge_fault(exercise, function)
    fault = fault or _device_fault(exercise, function)
    return f"Not yet: {fault}." if fault else CORRECT


def _fresh(arguments: Arguments) -> list[Any]:
    return [
        x.clone().requires_grad_(x.is_floating_point()) if isinstance(x, Tensor) else x
        for x in arguments
    ]


def _call(function: Callable[..., Any], given: list[Any]) -> Any:
    """Pass copies, so that the function may work in place, as it could on a network's output."""
    return function(*(x.clone() if isinstance(x, Tensor) else x for x in given))


@torch.enable_grad()
def _run(function: Callable[..., Tensor], arguments: Arguments) -> _Outcome:
    given = _fresh(arguments)
    value = _call(function, given).float().sum()
    if not value.requires_grad:
        return _Outcome(value, None)
    inputs = [x for x in given if isinstance(x, Tensor) and x.requires_grad]
    gradients = torch.autograd.grad(value, inputs, materialize_grads=True)
    return _Outcome(value.detach(), torch.cat([gradient.flatten() for gradient in gradients]))


def _values(function: Callable[..., Tensor], cases: Sequence[Arguments]) -> Tensor:
    return torch.stack([_run(function, case).value for case in cases])


def _close(mine: Tensor, right: Tensor) -> bool:
    return torch.allclose(mine, right, rtol=1e-3, atol=1e-4)


def _ordinary_fault(exercise: Exercise, function: Callable[..., Tensor]) -> str | None:
    mine, right = _values(function, exercise.cases), _values(exercise.reference, exercise.cases)
    if not _close(mine, right):
        return _name_the_slip(exercise, mine, right)
    for case in exercise.cases:
        gradient, wanted = _run(function, case).gradient, _run(exercise.reference, case).gradient
        if gradient is not None and not gradient.isfinite().all():
            return (
                "the value is right, but the gradient is NaN. Is there a square root of zero, or "
                "an infinity that is masked only afterwards? Select the entries you need first"
            )
        if gradient is None or wanted is None or not _close(gradient, wanted):
            return "the value is right, but the gradient is not. Look for detach, item or no_grad"
    return None


def _name_the_slip(exercise: Exercise, mine: Tensor, right: Tensor) -> str:
    for slip, variant in exercise.slips.items():
        if _close(mine, _values(variant, exercise.cases)):
            return slip
    if not mine.isfinite().all():
        return "the value is NaN or infinite. Look for log 0, 0 / 0, or 0 times an infinite mask"
    if _close(-mine, right):
        return "the sign is flipped"
    ratio = mine / right
    if ratio.min() > 1.5 and _close(ratio, ratio.round()):
        return f"the value is {ratio[0]:.0f} times too large: look for a sum in place of a mean"
    return f"on the first test the value is {mine[0]:.4f}, and it should be {right[0]:.4f}"


def _edge_fault(exercise: Exercise, function: Callable[..., Tensor]) -> str | None:
    for fault, case in exercise.edges.items():
        mine = _run(function, case)
        sound = mine.gradient is not None and mine.gradient.isfinite().all()
        if not (sound and _close(mine.value, _run(exercise.reference, case).value)):
            return f"ordinary batches are right, but {fault}"
    return None


def _device_fault(exercise: Exercise, function: Callable[..., Tensor]) -> str | None:
    """The chapter trains with the answer next, and does so on a GPU if there is one."""
    for case in (*exercise.cases, *exercise.edges.values()):
        try:
            with PretendGPU():
                function(*inputs.moved(_fresh(case), "cuda"))
        except DeviceError as error:
            return (
                f"it is right on a CPU, but would fail on a GPU, where {error}. Give each new "
                "tensor the device of the inputs, as in torch.eye(n, device=labels.device)"
            )
    return None
