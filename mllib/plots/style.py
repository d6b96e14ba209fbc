"""The course's colours and matplotlib settings."""

import matplotlib.pyplot as plt
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

#: Petroff's (2021) ten colours, chosen to stay apart under colour-vision deficiency.
PALETTE = tuple(to_hex(colour) for colour in plt.color_sequences["petroff10"])
BLUE, GOLD, RED, GREY, PURPLE = range(5)
INK = -1  # the colour of the text: dark on a light page, light on a dark one
WIDTH = 8.0  # inches; at this width the text of a figure is as large as the text of the page


def colour(index: int) -> str:
    return "#222222" if index == INK else PALETTE[index % len(PALETTE)]


def literal(text: object) -> str:
    """Keep matplotlib from reading a name with dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def use_style() -> None:
    """Apply the course's style to every matplotlib figure from now on."""
    plt.rcParams.update(
        {
            "axes.prop_cycle": plt.cycler(color=PALETTE),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 11,
            "figure.dpi": 110,
            "legend.frameon": False,
            "legend.fontsize": 9.5,
        }
    )


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """Return a figure that pyplot has let go of, so that a notebook shows it exactly once."""
    figure = plt.figure(figsize=(width, height), layout="constrained")
    plt.close(figure)
    return figure
