"""Run inside a chapter's kernel: store each figure a second time, laid out for a phone."""

import base64
from typing import Any

from IPython import get_ipython
from IPython.core.formatters import BaseFormatter

PHONE_MIME, DPI = "application/x-phone-png", 200


def _narrow(figure: Any) -> str | None:
    if not hasattr(type(figure), "savefig") and type(figure).__name__ != "Scene":
        return None
    from mllib.plots.scene import as_png

    figure = figure if hasattr(figure, "savefig") else figure.figure()
    if not hasattr(figure, "for_phone"):
        return None
    return base64.b64encode(as_png(figure.for_phone(), DPI)).decode()


def register() -> None:
    display = get_ipython().display_formatter
    formatter = BaseFormatter(parent=display, format_type=PHONE_MIME, print_method="_repr_phone_")
    formatter.for_type(object, _narrow)  # matplotlib would remove an entry for Figure itself
    display.formatters[PHONE_MIME] = formatter
