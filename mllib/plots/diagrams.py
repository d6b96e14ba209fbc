"""Diagrams of the course's ideas."""

import torch
from matplotlib.figure import Figure
from torch import Tensor

from .. import losses
from ..data import Episode
from .marks import Bars, Points, Segments
from .panels import Panel
from .scene import Scene
from .style import BLUE, GOLD, GREY, INK, colour, new_figure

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


def two_stages() -> Figure:
    """Draw what learns and what is frozen in each stage of the two-stage protocol."""
    figure = new_figure(2.7)
    rows = zip(figure.subplots(2), _STAGES.items(), ("z", "logits"), strict=True)
    for axes, (title, boxes), output in rows:
        axes.set(xlim=(-0.35, 3.4), ylim=(-1, 1))
        axes.set_title(title, loc="left")
        axes.set_axis_off()
        for x, (text, tint) in enumerate(boxes):
            fill = "white" if tint is None else colour(tint) + "55"
            box = {"boxstyle": "round,pad=0.5", "fc": fill, "ec": colour(GREY)}
            axes.text(x, 0, text, ha="center", va="center", bbox=box)
        for (start, end), name in zip(
            ((0.25, 0.74), (1.26, 1.6), (2.4, 2.66)), ("", "h", output), strict=True
        ):
            axes.annotate("", (end, 0), (start, 0), arrowprops={"arrowstyle": "-|>", "fc": "k"})
            axes.text((start + end) / 2, 0.2, name, ha="center", style="italic")
    return figure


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
