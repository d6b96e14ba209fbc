import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium")
    if not (chromium and shutil.which("npm")):
        pytest.skip("needs chromium and npm on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A page that notes every error, and notes and blocks every request to another machine."""
    context = browser.new_context(has_touch=True)
    page = context.new_page()
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("console", lambda line: line.type == "error" and page.faults.append(line.text))
    context.route(
        lambda url: not url.startswith(("file:", "blob:", "http://127.0.0.1:")),
        lambda route: (page.faults.append(f"outside request: {route.request.url}"), route.abort()),
    )
    yield page
    context.close()


@pytest.fixture(scope="package")
def build(root, tmp_path_factory):
    def build(repository, **variables):
        folder = tmp_path_factory.mktemp("book")
        command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
        command += ["-q", "-W", "-n", "--path-output", folder, root]
        subprocess.run(
            command, check=True, env=os.environ | {"BOOK_REPOSITORY": repository, **variables}
        )
        return folder / "_build" / "html"

    return build


@pytest.fixture(scope="package")
def site(browser, build):
    return build("")
