import re
from pathlib import Path

import pytest

from mllib.widgets.assets import WIDGET_MIME
from tests.chapters.reading import CHAPTERS, code, prose, read, solved
from tools import execute

every_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
HERE = Path(__file__).parent


@every_chapter
def test_a_chapter_has_its_shape(path):
    notebook = read(path)
    text = prose(notebook)
    assert code(notebook)[0].source == code(read(CHAPTERS[0]))[0].source  # one set-up cell for all
    assert "\nFULL = False" in code(notebook)[1].source
    for part in (
        "You will learn",
        "Predict, then",
        "## What goes wrong",
        "## Summary",
        "## Sources",
    ):
        assert part in text
    assert text.count("<details><summary>Solution") >= 3
    assert not re.search(r"^(```|:::)\{|\{[a-z:]+\}`", text, re.M), "MyST is raw text in Colab"


@every_chapter
def test_stored_outputs_are_whole_and_from_the_real_data(path):
    assert "widgets" not in read(path).metadata
    cells = code(read(path))
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        for output in cell.outputs:
            shown = output.get("data", {})
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            assert WIDGET_MIME not in shown
            assert not re.search(r"digits|glyphs", shown.get("text/plain", output.get("text", "")))
            if "image/png" in shown and "text/html" not in shown:
                assert cell.metadata.mystnb.image.alt


@every_chapter
def test_the_stored_listings_are_todays_source(path, root):
    library = "".join(file.read_text("utf-8") for file in (root / "mllib").rglob("*.py"))
    outputs = [output.get("data", {}) for cell in code(read(path)) for output in cell.outputs]
    listings = [shown["text/markdown"] for shown in outputs if "text/markdown" in shown]
    assert listings
    for listing in listings:
        for definition in listing.removeprefix("````python\n").removesuffix("````").split("\n\n\n"):
            assert definition in library, "run `make chapters`"


@every_chapter
@pytest.mark.real_data
def test_the_claims_hold_on_the_real_data(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MLLIB_OFFLINE")
    check = f"import runpy; runpy.run_path({str(HERE / 'claims.py')!r})['hold']"
    notebook = solved(path, f"{check}({path.stem[3:]!r}, globals()); print('held')")
    execute.run(notebook, tmp_path)
    assert notebook.cells[-1].outputs[-1].text == "held\n"


@every_chapter
def test_the_solution_trains_and_every_callback_fires(path, tmp_path):
    fire = f"import runpy; runpy.run_path({str(HERE / 'in_kernel.py')!r})['fire_every_callback']()"
    notebook = solved(path, fire)
    execute.run(notebook, tmp_path)
    assert "with your loss" in str(code(notebook)[-2].outputs)
