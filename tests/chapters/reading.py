"""Helpers that treat a chapter as a reader would."""

import re
from pathlib import Path

import nbformat

CHAPTERS = sorted((Path(__file__).parents[2] / "chapters").glob("*.ipynb"))


def read(path):
    return nbformat.read(path, as_version=4)


def prose(notebook):
    return "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def code(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def solutions(notebook):
    """Return the code printed in each exercise's folded solution, by the exercise's name."""
    names = re.findall(r'exercises\.check\("(.+?)"', "".join(c.source for c in code(notebook)))
    sources = re.findall(r"```python\n(def my_.*?)```", prose(notebook), flags=re.S)
    return dict(zip(names, sources, strict=True))


def solved(path, afterwards):
    """Return the chapter with its solutions typed in, and one more cell at the end."""
    notebook = read(path)
    blanks = [cell for cell in code(notebook) if "exercise" in cell.metadata.get("tags", [])]
    for blank, source in zip(blanks, solutions(notebook).values(), strict=True):
        blank.source = source
    notebook.cells.append(nbformat.v4.new_code_cell(afterwards))
    return notebook


def in_kernel(function):
    """Return a cell that calls one of the functions of in_kernel.py."""
    file = Path(__file__).with_name("in_kernel.py")
    return f"import runpy; runpy.run_path({str(file)!r})[{function!r}]()"
