"""Embeddings seen along their first two principal components."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from torch import Tensor

from ..evaluation import principal_components
from .marks import Points
from .panels import Panel
from .scene import Scene
from .style import BLUE, WIDTH, colour, heading, literal, new_figure, on_a_phone, with_phone_layout

MOST_POINTS_FOR_A_DENSITY = 2000


def pca_scatters(
    embeddings: Mapping[str, Tensor], labels: Tensor, classes: Sequence[str] = (), title: str = ""
) -> Figure:
    """Draw one scatter plot for each named ``[n, dim]`` embedding of the same ``n`` examples."""
    panels = [
        Panel(name, [Points(principal_components(z), labels, 3)], equal=True, classes=classes)
        for name, z in embeddings.items()
    ]
    return Scene(panels).figure(title)


@with_phone_layout
def joint_densities(embeddings: Mapping[str, Tensor], title: str = "") -> Figure:
    """Draw the density of each named embedding, with its two marginals. No labels are used.

    The density is estimated from at most 2,000 evenly spaced rows.
    """
    import seaborn as sns  # slow to import, and only this figure needs it

    rows, columns = (len(embeddings), 1) if on_a_phone() else (1, len(embeddings))
    side = 2.6 if on_a_phone() else min(WIDTH / columns, 4)
    figure = new_figure(side * rows + 0.6, WIDTH if on_a_phone() else side * columns)
    parts = figure.subfigures(rows, columns, squeeze=False, wspace=0.06).flat
    style = {"fill": True, "color": colour(BLUE), "bw_adjust": 0.4, "warn_singular": False}
    for part, (name, z) in zip(parts, embeddings.items(), strict=True):
        stride = 1 + (len(z) - 1) // MOST_POINTS_FOR_A_DENSITY
        x, y = principal_components(z)[::stride].numpy().T
        grid = part.add_gridspec(2, 2, width_ratios=(5, 1), height_ratios=(1, 5))
        joint = part.add_subplot(grid[1, 0])
        top = part.add_subplot(grid[0, 0], sharex=joint)
        right = part.add_subplot(grid[1, 1], sharey=joint)
        sns.kdeplot(x=x, y=y, ax=joint, gridsize=70, levels=8, **style)
        sns.kdeplot(x=x, ax=top, **style)
        sns.kdeplot(y=y, ax=right, **style)
        top.set_title(literal(name))
        top.set_axis_off()
        right.set_axis_off()
    figure.suptitle(heading(title), fontsize=10.5)
    return figure
