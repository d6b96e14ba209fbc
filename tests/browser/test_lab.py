"""A real JupyterLab with a real kernel."""

import json
import os
import re
import secrets
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.hands import by_mouse, number, teach_and_ask
from tests.chapters.reading import CHAPTERS, code, read

SLOW = 180_000


def command_in(page, name):
    page.evaluate(f"jupyterapp.commands.execute('{name}').then(() => null)")


def reopen(page):
    """Save, restart the kernel, and load the page afresh."""
    command_in(page, "docmanager:save")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.reload()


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
    private.mkdir()
    env = os.environ | dict.fromkeys(folders, str(private))
    server = subprocess.Popen(command, env=env)

    def run(path, stored=False):
        notebook = read(path)
        for cell in code(notebook):
            cell.outputs = cell.outputs if stored else []
        nbformat.write(notebook, tmp_path / path.name)
        if stored:  # as `make lab` does
            subprocess.run(
                [sys.executable, "-m", "jupyter", "trust", tmp_path / path.name],
                env=env,
                check=True,
            )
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
        if not stored:
            command_in(page, "notebook:run-all-cells")

    yield run
    server.terminate()
    server.wait()


def test_the_kernel_computes_and_a_saved_chapter_shows_what_it_showed(page, run_in_lab):
    run_in_lab(CHAPTERS[1])
    output = page.get_by_role("group", name="as it forms")
    margin = output.get_by_role("slider", name="margin m")
    expect(margin).to_have_attribute("aria-valuetext", "1", timeout=SLOW)
    before = output.locator(".nf-readout").inner_text()
    output.evaluate("""area => new MutationObserver(() => {
        window.sawProgress ||= !!area.querySelector('.nf-progress');
    }).observe(area, {childList: true, subtree: true})""")

    output.get_by_role("spinbutton").fill("0.7")
    output.get_by_role("button", name="Compute").click()
    expect(output).to_contain_text("Added margin m = 0.7", timeout=SLOW)
    expect(margin).to_have_attribute("aria-valuetext", "0.7")
    assert (after := output.locator(".nf-readout").inner_text()) != before
    assert page.evaluate("window.sawProgress")

    field = page.get_by_role("group", name="Force field")
    first = number(field, "loss")
    field.get_by_role("button", name="Let go").click()
    expect(field.get_by_role("button", name="Let go")).to_be_visible(timeout=SLOW)
    assert number(field, "loss") < first / 1000

    reopen(page)
    expect(margin).to_have_attribute("aria-valuetext", "0.7", timeout=SLOW)
    assert output.locator(".nf-readout").inner_text() == after
    expect(output.get_by_role("spinbutton")).to_be_hidden()
    expect(page.locator(".jp-Notebook")).not_to_contain_text(re.compile("model not found|step/s"))
    field.get_by_role("button", name="Let go").click()
    expect(field).to_contain_text("Run this cell")


def test_a_fraction_is_refused_and_the_sketchpad_keeps_what_it_is_taught(page, run_in_lab):
    run_in_lab(CHAPTERS[6])
    explorer = page.get_by_role("group", name="An episode of")
    box = explorer.get_by_role("spinbutton").nth(1)
    box.fill("", timeout=SLOW)
    box.press_sequentially("1.5")
    explorer.get_by_role("button", name="Compute").nth(1).click()
    expect(explorer).to_contain_text("shots = 1.5: it must be a whole number", timeout=SLOW)

    pad = page.get_by_role("group", name="Sketchpad")
    teach_and_ask(page, pad, by_mouse, "<b>hook</b>")
    reopen(page)
    expect(pad.get_by_role("button", name="Rename <b>hook</b>")).to_be_visible(timeout=SLOW)


def test_a_trusted_chapter_opens_ready_to_use(page, run_in_lab, root):
    assert "jupyter trust $(CHAPTERS)" in (root / "Makefile").read_text("utf-8")
    run_in_lab(CHAPTERS[0], stored=True)
    slider = page.get_by_role("slider", name="temperature")
    slider.press("End", timeout=SLOW)
    expect(slider).to_have_attribute("aria-valuetext", "50")
