import importlib
import re

import pytest

from mllib import experiments, plots
from tests.chapters.reading import CHAPTERS, code, read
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


def test_every_public_name_is_documented_and_used(root):
    files = [*(root / "mllib").rglob("*.py"), *CHAPTERS, *results.PAGES]
    text = "".join(path.read_text("utf-8") for path in files if path.name != "__init__.py")
    reference = (root / "book" / "api.md").read_text("utf-8")
    for package in (path.parent.name for path in (root / "mllib").glob("*/__init__.py")):
        assert f"automodule:: mllib.{package}" in reference
        module = importlib.import_module(f"mllib.{package}")
        for name in module.__all__:
            value = getattr(module, name)
            assert value.__doc__ if callable(value) else f"`{name}`" in reference, name
            assert len(re.findall(rf"\b{name}\b", text)) > 1, f"nothing uses {name}"
