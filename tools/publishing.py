"""A Sphinx extension that gives the book its address, from ``BOOK_REPOSITORY`` and nowhere else.

With an address, each chapter gets a Colab button, and its downloadable copy gets a set-up cell
that installs the very commit that was built.
Without one, there is no button.
"""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

import nbformat

BRANCH = "published-notebooks"  # the workflow pushes the copies with an address here
BLANK = 'REPOSITORY = ""'


def address() -> str:
    repository = os.environ.get("BOOK_REPOSITORY", "").rstrip("/").removesuffix(".git")
    if repository and not re.fullmatch(r"https://github\.com/[\w.-]+/[\w.-]+", repository):
        raise ValueError(
            f"BOOK_REPOSITORY is {repository!r}, but Colab needs https://github.com/OWNER/NAME"
        )
    return repository


def _site(repository: str) -> str | None:
    """Return the address at which GitHub Pages serves a repository."""
    if found := re.fullmatch(r"https://github\.com/(.+)/(.+)", repository):
        host = f"{found[1].lower()}.github.io"
        return f"https://{host}" + ("" if found[2].lower() == host else f"/{found[2]}")
    return None


def stamp(path: Path, repository: str) -> None:
    """Write ``repository`` and our commit into the set-up cell of the notebook at ``path``.

    A notebook in Colab stands alone, so its links to other pages now lead to the published book.
    """
    command, here = ["git", "rev-parse", "HEAD"], Path(__file__).parent
    pinned = f"{repository}@{subprocess.check_output(command, cwd=here, text=True).strip()}"
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        cell.source = cell.source.replace(BLANK, f"REPOSITORY = {json.dumps(pinned)}")
        if cell.cell_type == "markdown" and (site := _site(repository)):
            cell.source = re.sub(
                r"\]\(\.\./([\w/]+)\.(?:md|ipynb)", rf"]({site}/\1.html", cell.source
            )
    nbformat.write(notebook, path)


def _add_buttons(app: Any, config: Any) -> None:
    if repository := address():
        config.html_theme_options.update(
            repository_url=repository,
            repository_branch=BRANCH,
            use_repository_button=True,
            launch_buttons={"colab_url": "https://colab.research.google.com"},
        )


def _stamp_downloads(app: Any, error: Exception | None) -> None:
    if address() and not error:
        for path in Path(app.outdir, "_sources").rglob("*.ipynb"):
            stamp(path, address())


def _drop_thebe(app: Any, page: str, template: str, context: Any, tree: Any) -> None:
    """Jupyter Book adds its remote-kernel scripts twice even when unused, which is an error."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes.get('body', '')}".lower()
    ]


def setup(app: Any) -> dict[str, bool]:
    app.connect("config-inited", _add_buttons)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", _stamp_downloads)
    return {"parallel_read_safe": True}
