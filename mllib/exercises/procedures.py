"""The exercises that are no losses: a training loop, a balanced batch and an episode.

Their answers are random, so each is judged by what it does. A judge returns the first fault that
it finds, ``None`` if there is none, or ``...`` if the function returns nothing.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

ROWS, EPOCHS, BATCH, DRAWS = 23, 2, 5, 60
# Labels with gaps, in no order, and in classes of unequal sizes.
LABELS = torch.tensor([3, 10, 11, 20, 7, 42, 5]).repeat_interleave(
    torch.tensor([6, 9, 7, 8, 6, 11, 7])
)
LABELS = LABELS[torch.randperm(len(LABELS), generator=torch.Generator().manual_seed(0))]


class _Watched(nn.Linear):
    """Notes each batch, and the weights that it met. An input's first column is its position."""

    def __init__(self) -> None:
        super().__init__(2, 3, bias=False)
        self.batches, self.weights, self.modes = list[Tensor](), list[Tensor](), set[bool]()

    def forward(self, input: Tensor) -> Tensor:
        self.batches.append(input.detach())
        self.weights.append(self.weight.detach().clone())
        self.modes.add(self.training)
        return super().forward(input / ROWS)


def loop(function: Callable[..., Any]) -> Any:
    x, y = torch.stack([torch.arange(ROWS), torch.randn(ROWS)], dim=1), torch.arange(ROWS) % 3
    model, answers = _Watched().eval(), []

    def loss(logits: Tensor, labels: Tensor) -> Tensor:
        answers.append(labels)
        return F.cross_entropy(logits, labels)

    curve = function(model, loss, torch.optim.SGD(model.parameters(), lr=1), x, y, EPOCHS, BATCH)
    if curve is None and not model.batches:
        return ...
    visits = [batch[:, 0].long() for batch in model.batches]
    if fault := _epoch_fault(visits):
        return fault
    if [y[rows].tolist() for rows in visits] != [labels.tolist() for labels in answers]:
        return "the labels are out of step with the images. Index both with the same positions"
    if False in model.modes:
        return "the model is in eval mode. Call model.train() first"
    return _step_fault(model, answers, curve)


def _epoch_fault(visits: list[Tensor]) -> str | None:
    order = torch.cat(visits) if visits else torch.empty(0)
    if len(order) == EPOCHS * (ROWS - ROWS % BATCH):
        return "the last, smaller batch of each epoch is dropped"
    if len(order) != EPOCHS * ROWS or max(map(len, visits)) != BATCH:
        return f"it should show {ROWS} images {EPOCHS} times each, {BATCH} at a time"
    first, second = order.view(EPOCHS, ROWS)
    if any(len(epoch.unique()) < ROWS for epoch in (first, second)):
        return "an epoch repeats some images and misses others. Shuffle with torch.randperm"
    return (
        "every epoch has the same order. Shuffle afresh for each" if first.equal(second) else None
    )


def _step_fault(model: _Watched, answers: list[Tensor], curve: Any) -> str | None:
    met = [weight.requires_grad_() for weight in model.weights]
    right = [
        F.cross_entropy(x / ROWS @ weight.T, y)
        for x, weight, y in zip(model.batches, met, answers, strict=True)
    ]
    gradients = torch.stack(torch.autograd.grad(right, met))
    moves = -torch.stack([*met, model.weight]).diff(dim=0)
    if not moves.any():
        return "the weights never move. The order is zero_grad, then backward, then step"
    if torch.allclose(moves, gradients.cumsum(dim=0), atol=1e-4):
        return "the gradients pile up. Call zero_grad before each backward"
    if not torch.allclose(moves, gradients, atol=1e-4):
        return "the weights do not follow each batch's gradient. Take one step for each batch"
    if not isinstance(curve, list) or not all(isinstance(loss, float) for loss in curve):
        return "return a list of plain numbers. Use loss.item(), which lets go of the graph"
    if len(curve) != len(right) or not torch.allclose(torch.tensor(curve), torch.stack(right)):
        return "return the loss of every step"
    return None


def _positions_fault(draws: list[Any], shape: tuple[int, ...]) -> str | None:
    for draw in draws:
        if not isinstance(draw, Tensor) or draw.is_floating_point() or draw.shape != shape:
            return f"return a tensor of positions, with shape {list(shape)} here"
        if draw.min() < 0 or draw.max() >= len(LABELS):
            return "a position lies outside the data set"
    return None


def _chance_fault(draws: Tensor) -> str | None:
    """Over many ``draws`` ``[draws, positions]``, every class and example should come up."""
    if any(len(draw.unique()) < len(draw) for draw in draws):
        return "an example is drawn twice. Draw without replacement"
    if len(LABELS[draws].unique()) < len(LABELS.unique()):
        return "some classes are never drawn. Choose them at random, from labels.unique()"
    if len(draws.unique()) < 0.9 * len(LABELS):
        return "a class always gives the same examples. Choose those at random too"
    return None


def sampler(function: Callable[..., Any]) -> Any:
    classes, each = 4, 3
    draws = [function(LABELS.clone(), classes, each) for _ in range(DRAWS)]
    if draws[0] is None:
        return ...
    if fault := _positions_fault(draws, (classes * each,)):
        return fault
    for draw in draws:
        sizes = LABELS[draw].unique(return_counts=True)[1]
        if (sizes % each).any():
            return f"each class of the batch should have {each} examples"
        if len(sizes) < classes:
            return "a class is chosen twice. Draw without replacement"
    return _chance_fault(torch.stack(draws))


def episode(function: Callable[..., Any]) -> Any:
    ways, shots, queries = 4, 2, 3
    draws = [function(LABELS.clone(), ways, shots, queries) for _ in range(DRAWS)]
    if draws[0] is None:
        return ...
    if not all(isinstance(draw, tuple | list) and len(draw) == 2 for draw in draws):
        return "return two tensors: the support's positions, and the queries'"
    support, query = ([draw[side] for draw in draws] for side in (0, 1))
    if fault := _positions_fault(support, (ways, shots)) or _positions_fault(
        query, (ways, queries)
    ):
        return fault
    both = torch.cat([torch.stack(support), torch.stack(query)], dim=2)
    if (LABELS[both] != LABELS[both[:, :, :1]]).any():
        return "row c of the support and row c of the queries must all be of one class"
    if any(len(row.unique()) < ways for row in LABELS[both[:, :, 0]]):
        return "a class is chosen twice. Draw without replacement"
    if any(torch.isin(q.flatten(), s.flatten()).any() for s, q in zip(support, query, strict=True)):
        return "a query is also in the support set. Draw the two together, and then divide them"
    return _chance_fault(both.flatten(1))


JUDGES = {"loop": loop, "sampler": sampler, "episode": episode}
