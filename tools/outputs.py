"""A Sphinx extension that fits the chapters' stored outputs to the page.

A figure becomes a ``<picture>`` with both of its layouts. A widget drops its own copy of the
script, which the book serves once.
"""

import base64
import hashlib
import html
import io
from pathlib import Path
from typing import Any

import nbformat
from PIL import Image

from tools.phone import PHONE_MIME


def _stored(app: Any, page: str, png: str) -> tuple[str, str]:
    """Write an image into the site. Return its address from ``page``, and its size in HTML."""
    content = base64.b64decode(png)
    name = f"_static/figures/{hashlib.sha256(content).hexdigest()[:16]}.png"
    (path := Path(app.outdir, name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    width, height = Image.open(io.BytesIO(content)).size
    return "../" * page.count("/") + name, f'width="{width}" height="{height}"'


def _picture(app: Any, page: str, shown: Any, alt: str) -> str:
    (wide, large), (narrow, small) = (
        _stored(app, page, shown[x]) for x in ("image/png", PHONE_MIME)
    )
    return (
        f'<picture><source media="(max-width: 640px)" srcset="{narrow}" {small}>'
        f'<img src="{wide}" {large} alt="{html.escape(alt)}"></picture>'
    )


def _fit(app: Any, page: str, source: list[str]) -> None:
    if not str(app.env.doc2path(page)).endswith(".ipynb"):
        return
    notebook = nbformat.reads(source[0], as_version=4)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            shown = output.get("data", {})
            if PHONE_MIME in shown:
                alt = cell.metadata.get("mystnb", {}).get("image", {}).get("alt", "A figure")
                output.data = {"text/html": _picture(app, page, shown, alt)}
            elif shown.get("text/html", "").startswith("<near-and-far"):
                shown["text/html"] = "".join(shown["text/html"].partition("</near-and-far>")[:2])
    source[0] = nbformat.writes(notebook)


def setup(app: Any) -> dict[str, bool]:
    app.connect("source-read", _fit)
    return {"parallel_read_safe": True}
