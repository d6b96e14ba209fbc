"""A full disk, and what sets Windows apart."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
import torch
from torch import nn

from mllib import data, experiments, models, training


@contextmanager
def disk_with_room_for(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "write", [lambda path: models.save(models.Conv4(), path), experiments.record("wang").write]
)
def test_a_full_disk_is_named_and_the_earlier_file_kept(write, tmp_path):
    (path := tmp_path / "mine").write_text("earlier", "utf-8")
    with pytest.raises(OSError, match=r"too full to write .*mine"), disk_with_room_for(1000):
        write(path)
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == ["earlier"]


def test_a_run_that_fills_the_disk_carries_on_once_there_is_room(tmp_path):
    def run(**options):
        torch.manual_seed(0)
        rows = data.ImageSet(torch.eye(4), torch.arange(4))
        return training.train_cross_entropy(
            nn.Linear(4, 4), rows, epochs=300, progress=False, **options
        )

    expected, path = run(checkpoint=tmp_path / "whole"), tmp_path / "run"
    room = (tmp_path / "whole").stat().st_size - 1000  # the history outgrows this
    with pytest.raises(OSError, match="too full"), disk_with_room_for(room):
        run(checkpoint=path)
    assert 0 < len(torch.load(path)["history"]["loss"]) < 300
    assert run(checkpoint=path) == expected


WINDOWS = """
import builtins, importlib, pkgutil, warnings
real = builtins.__import__
def without_unix(name, found=None, *rest, **options):
    if name in ("resource", "fcntl", "pwd", "termios") and found["__name__"].startswith("mllib"):
        raise ImportError(name)
    return real(name, found, *rest, **options)
builtins.__import__ = without_unix
warnings.filterwarnings("error", category=EncodingWarning, module="mllib")
import mllib
for module in pkgutil.walk_packages(mllib.__path__, "mllib."):
    importlib.import_module(module.name)
from mllib.experiments import catalogue, runner
toy = lambda r: r.trial(lambda _, change: runner.Outcome({"accuracy": 1}), change="τ", seed=0)
catalogue.PROTOCOLS["toy"] = catalogue.Protocol("τ ≥ 0", toy)
catalogue.reproduce("toy", "first")
mllib.cli.main(["reproduce"])
mllib.cli.main(["reproduce", "toy", "--out", "π"])
"""


def test_with_no_unix_modules_and_windows_code_page(tmp_path):
    (tmp_path / "script.py").write_text(WINDOWS, "utf-8")
    command = [sys.executable, "-X", "warn_default_encoding", "script.py"]
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output(command, cwd=tmp_path, env=narrow).decode("cp1252")
    assert printed.count(r"change=\u03c4") == 2
    assert "resnet-lake" in printed


def test_help_needs_no_torch_and_names_every_download():
    script = "import sys; sys.modules['torch'] = None; from mllib.cli import main; main()"
    told = subprocess.check_output([sys.executable, "-c", script, "download", "--help"], text=True)
    assert all(name in told for name in data.DOWNLOADS)
