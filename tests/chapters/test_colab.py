"""A stand-in for Colab: its package versions, an empty folder, an install from a git address."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from tests.chapters.reading import CHAPTERS, code, in_kernel, read, solved
from tools import execute, publishing

HERE = Path(__file__).parent
pytestmark = pytest.mark.colab


def uv(*arguments):
    command = [sys.executable, "-m", "uv", "--no-config", *map(str, arguments)]
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    home = tmp_path_factory.mktemp("colab")
    uv("venv", "--no-python-downloads", "--python", _python(), home / "env")
    python = home / "env" / "bin" / "python"
    uv("pip", "install", "--quiet", "--python", python, "-r", HERE / "colab.txt")
    kernel = home / "kernels" / "colab"
    kernel.mkdir(parents=True)
    argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": argv, "display_name": "Colab"}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_PATH", str(home))
        patch.setenv("PIP_CONSTRAINT", os.devnull)  # Colab's pip is under no constraints
        yield python
    shutil.rmtree(home)


def _python():
    found = json.loads(uv("python", "list", "--only-installed", "--output-format", "json", "3.13"))
    return found[0]["path"] if found else sys.executable


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_installs_what_it_needs_and_runs(colab, path, root, tmp_path):
    uv("pip", "uninstall", "--quiet", "--python", colab, "near-and-far", "pillow-heif")
    before = set(uv("pip", "freeze", "--python", colab).splitlines())

    copy = tmp_path / path.name
    nbformat.write(solved(path, in_kernel("fire_every_callback")), copy)
    publishing.stamp(copy, root.as_uri())
    notebook = read(copy)
    notebook.metadata.kernelspec.name = "colab"
    execute.run(notebook, tmp_path)

    ours, plugin = sorted(before ^ set(uv("pip", "freeze", "--python", colab).splitlines()))
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root, text=True).strip()
    assert ours == f"near-and-far @ git+{root.as_uri()}@{commit}"
    assert plugin.startswith("pillow-heif==")  # which Colab lacks; nothing that it has may change
    assert "with your loss" in str(code(notebook)[-2].outputs)
    shown = [output.get("data", {}) for cell in code(notebook) for output in cell.outputs]
    assert any("<near-and-far" in x.get("text/html", "") and "image/png" in x for x in shown)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(colab, source, root, tmp_path):
    package = f"git+{root.as_uri()}"
    if source == "wheel":
        uv("build", "--quiet", "--wheel", "--out-dir", tmp_path / "dist", root)
        (package,) = (tmp_path / "dist").glob("*.whl")
    uv("pip", "uninstall", "--quiet", "--python", colab, "near-and-far")
    uv("pip", "install", "--quiet", "--python", colab, package)

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    examples = re.findall(r"```python\n(.*?)```", (root / "README.md").read_text("utf-8"), re.S)
    scores = re.findall(r"([\d.]+) ± ", run(colab, "-c", "\n".join(examples)))
    assert len(scores) == 2  # a model trained here, and a shipped one
    assert all(float(score) > 90 for score in scores)
    assert re.search(r"resnet-lake +\d+ min", run(colab.with_name("mllib"), "reproduce"))

    if source == "wheel":  # the test above runs every chapter from git
        notebook = solved(CHAPTERS[6], "import mllib; print(mllib.__file__)")
        notebook.metadata.kernelspec.name = "colab"
        execute.run(notebook, tmp_path)
        assert notebook.cells[-1].outputs[0].text.startswith(str(colab.parents[1]))
