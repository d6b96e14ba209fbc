"""Show the library's code in a chapter, straight from the code that runs."""

import inspect
from typing import Any

from IPython.display import Markdown


def source(*objects: Any) -> Markdown:
    """Return the source of functions or classes, for a notebook to show with highlighting."""
    code = "\n\n".join(inspect.getsource(item) for item in objects)
    return Markdown(f"````python\n{code}````")
