"""A Sphinx extension that shows a dataclass's defaults as a reader would write them."""

import re
from typing import Any


def _tidy(app: Any, what: str, name: str, obj: Any, options: Any, *parts: str | None) -> Any:
    signature, returned = parts
    if signature:
        signature = re.sub(r"<class '(\w+)'>", r"\1", signature.replace("<factory>", "..."))
    return signature, returned


def setup(app: Any) -> dict[str, bool]:
    app.connect("autodoc-process-signature", _tidy, priority=900)
    return {"parallel_read_safe": True}
