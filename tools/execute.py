"""Run chapters from top to bottom and store their outputs: ``python -m tools.execute FILE...``."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from mllib.widgets.assets import WIDGET_MIME


def run(notebook: Any, folder: Path) -> None:
    """Execute ``notebook`` in place, and keep only what can be shown without its kernel."""
    client = NotebookClient(
        notebook,
        timeout=None,
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(folder)}},
    )
    client.execute(env=os.environ | {"TQDM_DISABLE": "1"})  # silences the download's text bar
    # Not store_widget_state=False: nbclient then fails on an Output widget.
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _needs_kernel(output)]
            for output in cell.outputs:
                output.get("data", {}).pop(WIDGET_MIME, None)


def _needs_kernel(output: Any) -> bool:
    """Say whether this is a widget, such as a progress bar, with nothing to stand in for it."""
    data = output.get("data", {})
    return WIDGET_MIME in data and "text/html" not in data


def main(paths: list[Path]) -> None:
    for path in paths:
        notebook, began = nbformat.read(path, as_version=4), time.perf_counter()
        run(notebook, path.parent)
        nbformat.write(notebook, path)
        print(f"{path}: {time.perf_counter() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
