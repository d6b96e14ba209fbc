import os
from pathlib import Path

import pytest
import torch

from mllib import data


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")
    if item.get_closest_marker("real_data"):
        archives = [archive for files in data.DOWNLOADS.values() for archive in files]
        if not (os.environ.get("MLLIB_DATA") and all(a.path.exists() for a in archives)):
            pytest.skip("needs the real data sets in MLLIB_DATA (see `mllib download`)")


@pytest.fixture(autouse=True, scope="session")
def _isolated(tmp_path_factory):
    """No test reaches the network or the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLLIB_OFFLINE", "1")
        patch.setenv("MLLIB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def digits():
    return data.load("digits")


@pytest.fixture(scope="session")
def glyphs():
    return data.glyphs()
