"""A real JupyterLab with a real kernel."""

import json
import os
import secrets
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

from tests.chapters.reading import CHAPTERS, code, read

SLOW = 180_000


@pytest.fixture
def run_in_lab(page, tmp_path):
    token, private = secrets.token_hex(), tmp_path / "jupyter"
    folders = ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": 0,
        "ServerApp.root_dir": tmp_path,
        "IdentityProvider.token": token,
        "LabApp.expose_app_in_browser": True,
        "LabApp.news_url": None,
        "LabApp.extension_manager": "readonly",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    }
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
    command += [f"--{name}={value}" for name, value in options.items()]
    server = subprocess.Popen(command, env=os.environ | dict.fromkeys(folders, str(private)))

    def run(path):
        notebook = read(path)
        for cell in code(notebook):
            cell.outputs = []
        nbformat.write(notebook, tmp_path / path.name)
        while not list(private.glob("jpserver-*-open.html")):
            assert server.poll() is None
            time.sleep(0.2)
        url = json.loads(next(private.glob("jpserver-*.json")).read_text())["url"]
        page.set_viewport_size({"width": 1200, "height": 20_000})  # Lab draws only cells in view
        page.goto(f"{url}lab/tree/{path.name}?token={token}")
        ready = (
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        page.wait_for_function(ready, timeout=SLOW)
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(page.locator(".jp-OutputArea", has_text="Not attempted yet")).to_be_visible(
            timeout=SLOW
        )

    yield run
    server.terminate()
    server.wait()


def test_a_typed_margin_retrains_with_progress(page, run_in_lab):
    run_in_lab(CHAPTERS[1])
    output = page.locator(".jp-OutputArea", has_text="as it forms")
    margin = output.get_by_role("slider", name="margin m")
    expect(margin).to_have_attribute("aria-valuetext", "1", timeout=SLOW)
    before = output.locator(".nf-readout").inner_text()
    output.evaluate("""area => new MutationObserver(() => {
        window.sawProgress ||= !!area.querySelector('.progress-bar');
    }).observe(area, {childList: true, subtree: true})""")

    output.get_by_role("spinbutton").fill("0.7")
    output.get_by_role("button", name="Compute").click()
    expect(output).to_contain_text("Added margin m = 0.7", timeout=SLOW)
    expect(margin).to_have_attribute("aria-valuetext", "0.7")
    assert output.locator(".nf-readout").inner_text() != before
    assert page.evaluate("window.sawProgress")


def test_a_fraction_is_refused_and_the_sketchpad_classifies_what_the_mouse_draws(page, run_in_lab):
    run_in_lab(CHAPTERS[6])
    explorer = page.locator(".jp-OutputArea", has_text="An episode of")
    box = explorer.get_by_role("spinbutton").nth(1)
    box.fill("", timeout=SLOW)
    box.press_sequentially("1.5")
    explorer.get_by_role("button", name="Compute").nth(1).click()
    expect(explorer).to_contain_text("shots = 1.5: it must be a whole number", timeout=SLOW)

    pad = page.locator(".nf-sketchpad")

    def draw(*points):
        pad.locator(".nf-pad").hover(position=dict(zip("xy", points[0], strict=True)))
        box = pad.locator(".nf-pad").bounding_box()
        page.mouse.down()
        for x, y in points[1:]:
            page.mouse.move(box["x"] + x, box["y"] + y)
        page.mouse.up()

    for name, points in {
        "<b>dash</b>": [(30, 100), (190, 100)],
        "box": [(40, 40), (180, 40), (180, 180), (40, 180), (40, 40)],
    }.items():
        draw(*points)
        pad.get_by_label("Name").fill(name)
        pad.get_by_role("button", name="Teach").click()
        expect(pad).to_contain_text(f"Learned “{name}”", timeout=SLOW)
    draw((20, 30), (90, 33))
    pad.get_by_role("button", name="Classify").click()
    expect(pad).to_contain_text("Best match: “<b>dash</b>”", timeout=SLOW)
    pad.get_by_role("button", name="Clear").click()
    expect(pad.locator(".nf-pad path")).to_have_attribute("d", "")
    pad.get_by_role("button", name="Forget all").click()
    expect(pad.locator(".nf-tile")).to_have_count(0, timeout=SLOW)
