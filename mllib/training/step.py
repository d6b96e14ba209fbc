"""One step of gradient descent. All the course's training is this, over and over."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.optim import Optimizer


def train_step(
    model: Callable[[Any], Any],
    loss_function: Callable[[Any, Any], Tensor],
    optimiser: Optimizer,
    inputs: Any,
    targets: Any,
) -> float:
    """Move the weights a little way downhill on one batch, and return its loss."""
    outputs = model(inputs)
    loss = loss_function(outputs, targets)
    optimiser.zero_grad()  # forget the last batch's gradients
    loss.backward()  # find this batch's
    optimiser.step()  # move each weight against its gradient
    return loss.item()
