import ast
import importlib
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import mllib
from mllib import experiments, plots
from tests.chapters.reading import CHAPTERS, code, prose, read
from tests.data.pictures import SHAPES, drawn
from tools import results


@pytest.mark.parametrize("page", ["README.md", "book/library.md", "book/diagnosing.md"])
def test_the_examples_run(page, root, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (root / page).read_text("utf-8"), flags=re.S)
    exec("\n".join(examples), {})
    scores = re.findall(r"([\d.]+) ± ", capsys.readouterr().out)
    assert scores
    assert all(float(score) > 70 for score in scores)


def test_the_estimators_page_runs(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in SHAPES:
        (folder := tmp_path / "letters" / name).mkdir(parents=True)
        drawn(name).save(folder / "1.png")
    drawn("Z").rotate(5, fillcolor=255).save("unknown.jpg")
    drawn("Z").rotate(90, fillcolor=255).save("omega.jpg")
    page, found = (root / "book" / "estimators.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, flags=re.S)), found)
    assert list(found["reader"].predict(["unknown.jpg", "omega.jpg"])) == ["Z", "Ω"]


@pytest.mark.parametrize("path", results.PAGES, ids=lambda path: path.name)
def test_a_pages_tables_are_the_records(path):
    page = path.read_text("utf-8")
    assert results.filled(page) == page, "run `make tables`"


def test_the_chapters_tables_are_the_records():
    shown = set()
    for cell in (cell for path in CHAPTERS for cell in code(read(path))):
        for name in re.findall(r'experiments\.table\("(.+?)"\)', cell.source):
            stored = "".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)
            current = plots.table(experiments.table(name)).to_html()
            for row in re.findall(r"<tr>\s*(<th>.*?)\s*</tr>", current, flags=re.S):
                assert row in stored, f"the table {name!r} is stale: run `make chapters`"
                shown.add(name)
    assert shown == set(experiments.tables.TABLES)


PACKAGES = [path.parent.name for path in Path(mllib.__file__).parent.glob("[!_]*/__init__.py")]


def unused(module, root):
    """Return the public names that no page shows, and that no code refers to."""
    pages = [path.read_text("utf-8") for path in results.PAGES if path.name != "api.md"]
    pages += [prose(read(path)) for path in CHAPTERS]
    quoted = re.findall(r"```python\n.*?```|`[^`\n]+`", "\n".join(pages), flags=re.S)
    used = set(re.findall(r"\w+", " ".join(quoted)))
    sources = [path.read_text("utf-8") for path in (root / "mllib").rglob("*.py")]
    for source in sources + [cell.source for path in CHAPTERS for cell in code(read(path))]:
        for node in ast.walk(ast.parse(source)):  # a definition or an import is no use
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                used.add(node.id if isinstance(node, ast.Name) else node.attr)
    return set(module.__all__) - used


@pytest.mark.parametrize("package", PACKAGES)
def test_every_public_name_is_documented_and_used(package, root):
    reference = (root / "book" / "api" / f"{package}.md").read_text("utf-8")
    assert f"automodule:: mllib.{package}" in reference
    module = importlib.import_module(f"mllib.{package}")
    for name in module.__all__:
        value = getattr(module, name)
        assert value.__doc__ if callable(value) else f"`{name}`" in reference, name
    assert not unused(module, root)


def test_a_name_that_is_only_defined_and_exported_counts_as_unused(tmp_path):
    (tmp_path / "mllib").mkdir()
    (tmp_path / "mllib" / "a.py").write_text('def orphan():\n    """orphan, orphan"""')
    (tmp_path / "mllib" / "__init__.py").write_text('from .a import orphan\n__all__ = ["orphan"]')
    assert unused(SimpleNamespace(__all__=["orphan", "embed"]), tmp_path) == {"orphan"}
