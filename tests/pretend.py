"""Run the library on the exercise checker's pretend GPU."""

from contextlib import contextmanager
from unittest import mock

import torch

from mllib.exercises.pretend_gpu import PretendGPU


@contextmanager
def gpu():
    """Make ``cuda`` the default device. Its random numbers are the CPU's."""
    state = torch.get_rng_state()
    with (
        mock.patch.dict("os.environ", MLLIB_DEVICE="cuda"),
        mock.patch("mllib.runtime._seed_device"),
        mock.patch("torch.cuda.get_rng_state", return_value=state),
        mock.patch("torch.cuda.set_rng_state"),
        PretendGPU(),
    ):
        yield
