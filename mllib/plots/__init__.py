"""Figures in one colour-blind-safe style.

The functions return a matplotlib figure, which a notebook shows when it ends a cell. For a picture
of your own, put marks in a ``Panel`` and panels in a ``Scene``. Explorers show the same scenes.
"""

from .curves import confusion_matrix, learning_curves, verification
from .diagrams import episode_steps, seven_segments, two_stages
from .embeddings import joint_densities, pca_scatters
from .images import episode_grid, image_grid
from .marks import Bars, Line, Points, Regions, Segments
from .panels import Gallery, Panel
from .scene import Scene
from .style import BLUE, GOLD, GREY, INK, PALETTE, PURPLE, RED, use_style
from .tables import table

__all__ = [
    "BLUE",
    "GOLD",
    "GREY",
    "INK",
    "PALETTE",
    "PURPLE",
    "RED",
    "Bars",
    "Gallery",
    "Line",
    "Panel",
    "Points",
    "Regions",
    "Scene",
    "Segments",
    "confusion_matrix",
    "episode_grid",
    "episode_steps",
    "image_grid",
    "joint_densities",
    "learning_curves",
    "pca_scatters",
    "seven_segments",
    "table",
    "two_stages",
    "use_style",
    "verification",
]
