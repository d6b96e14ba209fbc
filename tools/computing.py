"""A Sphinx extension that lets the built pages compute, with no kernel and no other host.

It writes one script for all the widgets. Beside that go onnxruntime-web, from ``npm ci``, and the
graphs of ``graphs.py``, which a page loads when a reader first needs them. A Markdown page gets
a widget from the directive ``{widget} sketchpad`` or ``{widget} playground``.
"""

import base64
import gzip
import hashlib
import json
import shutil
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from docutils import nodes
from filelock import FileLock
from sphinx.util.docutils import SphinxDirective

from mllib import models, widgets
from mllib.files import atomically
from mllib.widgets import host
from tools import graphs, playground

ROOT = Path(__file__).parent.parent
CACHE, RUNTIME = ROOT / ".page_cache", ROOT / "node_modules" / "onnxruntime-web"
NO_NODE = (
    "This copy was built without Node.js, so it cannot compute. Install Node.js, and build again."
)


class Widget(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        content = {"sketchpad": _sketchpad, "playground": playground.content}[self.arguments[0]]()
        element = host.markup(content, "<p>This part of the page needs JavaScript.</p>")
        return [nodes.raw("", element, format="html")]


def _sketchpad() -> dict[str, Any]:
    pad = widgets.Sketchpad(models.pretrained("omniglot-resnet"), taught=widgets.DOODLES)
    return pad.view.content


@cache
def _edition() -> str:
    """Return a name that changes whenever anything that the page computes with may have."""
    own = [
        ROOT / "package-lock.json",
        *(ROOT / "tools" / f"{x}.py" for x in ("graphs", "playground")),
    ]
    parts = ("losses", "models", "data", "_fast", "widgets", ".")
    library = [f for x in parts for f in (ROOT / "mllib" / x).glob("*.py")]
    files = sorted([*own, *library, *models.weights.SHIPPED.glob("*.safetensors")])
    versions = "".join(map(version, ("torch", "onnxscript"))).encode()
    return hashlib.sha256(b"".join(f.read_bytes() for f in files) + versions).hexdigest()[:12]


def _zipped(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def _runtime() -> dict[str, str]:
    npm = [shutil.which("npm") or "npm", "ci", "--ignore-scripts", "--no-audit", "--silent"]
    subprocess.run(npm, cwd=ROOT, check=True)
    script = (RUNTIME / "dist" / "ort.wasm.bundle.min.mjs").read_text("utf-8")  # with its licence
    wasm = (RUNTIME / "dist" / "ort-wasm-simd-threaded.wasm").read_bytes()
    return {"script": script, "wasm": _zipped(wasm)}


def prepared() -> Path:
    """Return the folder of all that a page may load. To export it takes a minute, so it is kept."""
    folder = CACHE / _edition()
    if not (folder / "runtime.js").exists():
        shutil.rmtree(CACHE, ignore_errors=True)
        parts: dict[str, Any] = {"playground": playground.arrays()}
        runtime = _runtime()
        parts |= {name: _zipped(graphs.exported(x)) for name, x in graphs.catalogue().items()}
        for name, content in (parts | {"runtime": runtime}).items():  # the last marks it as whole
            with atomically(folder / f"{name}.js") as draft:
                given = json.dumps([name, content], separators=(",", ":"))
                draft.write_text(f"nearAndFar.arrived(...{given})", "utf-8")
    return folder


def _write(app: Any) -> None:
    static, has_node = Path(app.outdir, "_static"), bool(shutil.which("npm"))
    static.mkdir(parents=True, exist_ok=True)
    if has_node:
        with FileLock(ROOT / ".page_cache.lock"):  # the tests build several copies at once
            shutil.copytree(prepared(), static / "compute", dirs_exist_ok=True)
    else:
        print(f"The sketchpad, force fields and playground will be stills. {NO_NODE}")
    known = {"BUILT_WITH_NODE": has_node, "NO_NODE": NO_NODE, "EDITION": _edition()}
    parts = [host.script(), *(f"const {name} = {json.dumps(x)};" for name, x in known.items())]
    own = ("compute.js", "playground.js")
    parts += [(ROOT / "tools" / "static" / name).read_text("utf-8") for name in own]
    (static / "widgets.js").write_text("(() => {\n" + "\n".join(parts) + "\n})();", "utf-8")


def setup(app: Any) -> dict[str, bool]:
    app.add_directive("widget", Widget)
    app.add_js_file("widgets.js", loading_method="defer")
    app.connect("builder-inited", _write)
    return {"parallel_read_safe": True}
