"""Run chapters from top to bottom and store their outputs: ``python -m tools.execute FILE...``."""

import os
import re
import sys
import time
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from mllib.widgets.host import WIDGET_MIME

PHONE = Path(__file__).with_name("phone.py")


def run(notebook: Any, folder: Path, *startup: str) -> None:
    """Execute ``notebook`` in place, and keep only what can be shown without its kernel."""
    client = NotebookClient(
        notebook,
        timeout=None,
        record_timing=False,
        coalesce_streams=True,
        extra_arguments=[f"--IPKernelApp.exec_lines={line}" for line in startup],
        resources={"metadata": {"path": str(folder)}},
    )
    client.execute(env=os.environ | {"TQDM_DISABLE": "1"})  # silences the download's text bar
    notebook.metadata.pop("widgets", None)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if not _needs_kernel(output)]
        for shown in (output.data for output in cell.outputs if "data" in output):
            shown.pop(WIDGET_MIME, None)
            if "text/html" in shown:
                shown["text/html"] = re.sub(
                    r'(?<=^<near-and-far kernel=")\w+', "", shown["text/html"]
                )


def _needs_kernel(output: Any) -> bool:
    """Say whether this is a finished progress bar, or a widget with nothing to stand in for it."""
    shown = output.get("data")
    return shown is not None and (not shown or (WIDGET_MIME in shown and "text/html" not in shown))


def main(paths: list[Path]) -> None:
    for path in paths:
        notebook, began = nbformat.read(path, as_version=4), time.perf_counter()
        run(notebook, path.parent, f"__import__('runpy').run_path({str(PHONE)!r})['register']()")
        nbformat.write(notebook, path)
        print(f"{path}: {time.perf_counter() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
