"""Grids of images."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from torch import Tensor

from ..data import Episode
from .panels import Gallery
from .scene import Scene


def image_grid(
    images: Tensor, captions: Sequence[object] = (), title: str = "", columns: int = 10
) -> Figure:
    """Show ``[n, channels, height, width]`` images in rows, as dark ink on white paper."""
    return Scene([Gallery(title, images, captions, columns=columns)]).figure()


def episode_grid(episode: Episode, predictions: Tensor | None = None, title: str = "") -> Figure:
    """Show an episode with one class to a column. Wrong ``predictions`` get a red frame."""
    ways = len(episode.support_labels.unique())

    def by_column(x: Tensor) -> Tensor:
        return x.unflatten(0, (ways, -1)).transpose(0, 1).flatten(0, 1)

    labels = by_column(episode.support_labels).tolist()
    support = Gallery("Support, with labels", by_column(episode.support), labels, columns=ways)
    query = Gallery("Queries", by_column(episode.query), columns=ways)
    if predictions is not None:
        query.title, query.captions = "Queries, with predictions", by_column(predictions).tolist()
        query.wrong = by_column(predictions != episode.query_labels)
    return Scene([support, query]).figure(title)
