"""A Sphinx extension that gives each passage an anchor, and lists them all for ``search.js``."""

import json
from pathlib import Path
from typing import Any

from docutils import nodes
from pylatexenc.latex2text import LatexNodes2Text

_PLAIN = LatexNodes2Text()


def _words(node: nodes.Node) -> str:
    """Return what a reader sees, with formulas in plain symbols."""
    if isinstance(node, nodes.math):
        bars = node.astext().replace(r"\lVert", "‖").replace(r"\rVert", "‖").replace(r"\Vert", "‖")
        return _PLAIN.latex_to_text(bars.replace(r"\lvert", "|").replace(r"\rvert", "|"))
    if isinstance(node, nodes.raw):
        return ""
    return str(node) if isinstance(node, nodes.Text) else "".join(map(_words, node.children))


def _note(app: Any, tree: nodes.document) -> None:
    """Prose comes before code, so that of two equal matches it is the one shown."""
    found: list[list[str]] = []
    for kind in (nodes.paragraph, nodes.term, nodes.literal_block):
        for node in tree.findall(kind):
            if words := " ".join(_words(node).split()):
                node["ids"].append(f"passage-{len(found)}")
                found.append([node["ids"][-1], words])
    vars(app.env).setdefault("passages", {})[app.env.docname] = found


def _write(app: Any, error: Exception | None) -> None:
    if not error:
        listed = json.dumps(app.env.passages, ensure_ascii=False)
        Path(app.outdir, "_static", "passages.js").write_text(f"showPassages({listed})", "utf-8")


def setup(app: Any) -> dict[str, bool]:
    app.connect("doctree-read", _note)
    app.connect("build-finished", _write)
    return {"parallel_read_safe": False}
