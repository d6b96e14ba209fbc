"""Diagrams of the course's ideas."""

from collections.abc import Sequence
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from .. import losses
from ..data import Episode
from .marks import Bars, Points, Segments
from .panels import Panel
from .scene import Scene
from .style import BLUE, GOLD, GREY, INK, colour, heading, new_figure, on_a_phone, with_phone_layout

_STAGES = {
    "Stage 1: shape the embedding": [
        ("images x", None),
        ("encoder f\nlearns", BLUE),
        ("projection head g\nlearns", GOLD),
        ("contrastive\nloss", None),
    ],
    "Stage 2: drop the head, and read the embedding": [
        ("images x", None),
        ("encoder f\nfrozen", GREY),
        ("linear probe\nlearns", GOLD),
        ("cross-entropy\nloss", None),
    ],
}


@with_phone_layout
def two_stages() -> Figure:
    """Draw what learns and what is frozen in each stage of the two-stage protocol."""
    down = on_a_phone()
    figure = new_figure(4.6 if down else 2.7)
    grid = figure.subplots(1, 2) if down else figure.subplots(2)
    for axes, (title, boxes), output in zip(grid, _STAGES.items(), ("z", "logits"), strict=True):
        axes.axis((-1, 1, 3.4, -0.4) if down else (-0.35, 3.4, -1, 1))
        axes.set_title(heading(title, 0.5), loc="center" if down else "left")
        axes.set_axis_off()
        _chain(axes, boxes, ("", "h", output), down)
    return figure


def _chain(axes: Axes, boxes: Sequence[tuple[str, Any]], names: Sequence[str], down: bool) -> None:
    """Draw boxes in a row or a column, with a named arrow from each to the next."""
    drawn = []
    for place, (text, tint) in enumerate(boxes):
        fill = "white" if tint is None else colour(tint) + "55"
        box = {"boxstyle": "round,pad=0.5", "fc": fill, "ec": colour(GREY)}
        x, y = (0, place) if down else (place, 0)
        drawn.append(axes.text(x, y, text, ha="center", va="center", bbox=box, in_layout=False))
    leave, arrive = ((0.5, 0), (0.5, 1)) if down else ((1, 0.5), (0, 0.5))
    style = {"arrowstyle": "-|>", "fc": "k", "shrinkA": 8, "shrinkB": 8}
    for before, after, name in zip(drawn, drawn[1:], names, strict=False):
        link = axes.annotate("", arrive, leave, after, before, style, in_layout=False)
        assert link.arrow_patch
        beside = (8, -3) if down else (0, 6)
        axes.annotate(
            name,
            (0.5, 0.5),
            beside,
            link.arrow_patch,
            "offset points",
            ha="left" if down else "center",
            style="italic",
            in_layout=False,
        )


def episode_steps(episode: Episode, followed: int = 0) -> Figure:
    """Draw the five steps of an episode of 2-D embeddings, following one of its queries."""
    support, labels, query, answers = episode
    query, answer = query[followed, None], answers[followed, None]
    centres = losses.prototypes(support, labels)
    q = losses.prototype_logits(support, labels, query).softmax(dim=1)[0]
    both = torch.cat([support, query]).detach().requires_grad_()
    losses.prototypical_loss(both[:-1], labels, both[-1:], answer).backward()
    assert both.grad is not None
    moves = -both.grad * 1.3 * support.std() / both.grad.norm(dim=1).max()

    classes = range(len(centres))
    names = [chr(ord("A") + k) for k in classes]
    dots, asked = Points(support, labels, 7), Points(query, INK, 8, label="query")
    rings = Points(centres, classes, 14, ring=True, names=names)
    panels = [
        Panel("1. Embed", [dots, asked]),
        Panel("2. Average", [Segments(support, centres[labels]), dots, rings]),
        Panel("3. Measure", [Segments(query, centres), rings, asked]),
        Panel("4. Classify", [Bars(q, classes, names)], ylabel="probability", ylim=(0, 1)),
        Panel("5. Learn", [dots, rings, asked, Segments(both, both + moves, INK, arrows=True)]),
    ]
    maps = [panel for panel in panels if not panel.ylabel]
    for panel in maps:
        panel.equal = True
        panel.xlim, panel.ylim = panel.limits(maps)
    return Scene(panels).figure()


def seven_segments(descriptions: Tensor) -> Tensor:
    """Draw rows of ``data.segments()`` as a calculator's display: ``[n, 1, 28, 56]`` images."""
    bars = torch.zeros(7, 28, 28)
    for bar, top in {0: 2, 6: 13, 3: 24}.items():
        bars[bar, top : top + 2, 9:19] = 1
    for bar, (top, left) in {1: (4, 19), 2: (15, 19), 4: (15, 7), 5: (4, 7)}.items():
        bars[bar, top : top + 9, left : left + 2] = 1
    lit = descriptions.view(-1, 2, 7).clamp_min(0.1)  # a dark bar still shows faintly
    return torch.einsum("ndb,byx->nydx", lit, bars).reshape(-1, 1, 28, 56)
