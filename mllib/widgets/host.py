"""What every widget shares: how it reaches a notebook, and how its script reaches Python.

A widget is stored as HTML that draws itself, so it outlives its kernel. While there is one, an
anywidget model carries the script's requests. Colab makes a model only when it is displayed, so
outside JupyterLab we display the model too, and it draws the same thing.
"""

import base64
import html
import json
import os
import secrets
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import anywidget
import torch
import traitlets
from IPython.display import DisplayHandle
from torch import Tensor

from ..plots import Scene
from ..progress import reported_to

WIDGET_MIME = "application/vnd.jupyter.widget-view+json"
SCRIPTS = ("dom", "controls", "draw", "explorer", "forces", "sketchpad", "host")


def _read(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text("utf-8")


@cache
def script() -> str:
    """Return the widgets' JavaScript, with their style sheet inside it."""
    style = f"const STYLE = {json.dumps(_read('style.css'))};"
    return "\n".join([style, *(_read(f"{name}.js") for name in SCRIPTS)])


def markup(content: Mapping[str, Any], still: str, kernel: str = "") -> str:
    """Return the element that the script brings to life. Where none may run, ``still`` stays."""
    inert = json.dumps(content, separators=(",", ":")).replace("<", r"\u003c")
    return (
        f'<near-and-far kernel="{kernel}">'
        f'<script type="application/json">{inert}</script>{still}</near-and-far>'
    )


def packed(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    return {n: {"dims": list(x.shape), "data": x.flatten().tolist()} for n, x in tensors.items()}


def on_tensors(function: Callable[..., Mapping[str, Tensor]]) -> Callable[..., dict[str, Any]]:
    """Let the script call ``function`` as it would call its exported graph."""

    def answer(**given: Any) -> dict[str, Any]:
        inputs = {n: torch.tensor(x["data"]).float().view(x["dims"]) for n, x in given.items()}
        return packed(function(**inputs))

    return answer


class _Model(anywidget.AnyWidget):
    _esm = f"{script()}\nexport default ANYWIDGET;"
    key = traitlets.Unicode().tag(sync=True)
    content = traitlets.Dict().tag(sync=True)


class Widget:
    """A subclass sets ``content`` with ``_publish``, and lists what the script may ask of it."""

    _kind: str  # which of the script's views draws it

    def __init__(self, requests: Mapping[str, Callable[..., Any]]) -> None:
        self._requests, self._outputs = requests, list[DisplayHandle]()
        self.view = _Model(key=secrets.token_hex(8))
        self.view.on_msg(self._receive)

    def _still(self) -> tuple[Scene, str]:
        """Return the picture for a viewer that runs no scripts, and its caption."""
        raise NotImplementedError

    def _publish(self, content: dict[str, Any]) -> None:
        self.view.content = {"kind": self._kind, **content}
        for output in self._outputs:  # so that a saved notebook shows what was last on screen
            output.update(self._stored(), raw=True)

    def _receive(self, _: object, request: dict[str, Any], buffers: object) -> None:
        def reply(**message: Any) -> None:
            self.view.send({"id": request["id"], **message})

        try:
            with reported_to(lambda text: reply(progress=text)):
                reply(result=self._requests[request["name"]](**request["inputs"]))
        except (Exception, KeyboardInterrupt) as error:  # a callback's error is otherwise lost
            reply(error=str(error) or "interrupted")

    def _stored(self) -> dict[str, str]:
        scene, caption = self._still()
        png = base64.b64encode(scene.png(caption, dpi=80)).decode()
        still = f'<img src="data:image/png;base64,{png}" alt="{html.escape(caption)}">'
        element = markup(self.view.content, still, self.view.key)
        return {
            "text/html": f'{element}\n<script type="module">{script()}</script>',
            "image/png": png,
            "text/plain": f"{type(self).__name__}({caption.partition(chr(10))[0]!r})",
        }

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        bundle = self.view._repr_mimebundle_()
        assert bundle is not None
        model, for_colab = bundle  # Colab loads its widget manager only if this metadata is present
        if "JPY_SESSION_NAME" in os.environ and not for_colab:
            return self._stored(), {}
        return {WIDGET_MIME: model[WIDGET_MIME], **self._stored()}, for_colab

    def _ipython_display_(self) -> None:
        shown, metadata = self._repr_mimebundle_()
        output = DisplayHandle()
        output.display(shown, metadata=metadata, raw=True)
        if WIDGET_MIME not in shown:
            self._outputs.append(output)
