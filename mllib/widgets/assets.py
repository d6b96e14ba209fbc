"""The browser's side of the widgets: its files, and how a widget is announced to a notebook."""

from importlib.resources import files
from typing import Any

import anywidget
import ipywidgets

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


def read(*names: str) -> str:
    return "\n".join(files(__package__).joinpath("static", n).read_text("utf-8") for n in names)


def announce(
    view: anywidget.AnyWidget, shown: ipywidgets.Widget, without_kernel: dict[str, str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a display bundle: the widget ``shown``, and what to show where no kernel runs."""
    bundle = view._repr_mimebundle_()
    assert bundle is not None
    data, metadata = bundle  # Colab loads its widget manager only if this metadata is present
    return {
        WIDGET_MIME: data[WIDGET_MIME] | {"model_id": shown.model_id},
        **without_kernel,
    }, metadata
