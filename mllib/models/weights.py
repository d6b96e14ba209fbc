"""Trained encoders as files. The format is safetensors, so opening one runs no code."""

import json
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import nn

from .. import checks
from ..files import atomically
from ..runtime import seeded
from .conv4 import Conv4
from .resnet import ResNet

FORMAT, VERSION = "near-and-far weights", 1
SHIPPED = Path(__file__).parent / "shipped"
PRETRAINED = ("omniglot-conv4", "omniglot-resnet")
_ARCHITECTURES = {"Conv4": Conv4, "ResNet": ResNet}


def pretrained(name: str) -> nn.Module:
    """Return ``"omniglot-conv4"`` or ``"omniglot-resnet"``, in eval mode. Nothing is downloaded.

    Both take ``[batch, 1, 28, 28]`` with ink at 1 and paper at 0, as ``data.omniglot`` and
    ``data.handwriting`` return it. Compare their embeddings by Euclidean distance.
    """
    checks.choice("name", name, PRETRAINED)
    return load(SHIPPED / f"{name}.safetensors")


def save(encoder: Conv4 | ResNet, path: str | Path) -> None:
    """Write a ``Conv4`` or ``ResNet`` to ``path``, with the arguments that rebuild it."""
    if type(encoder) not in _ARCHITECTURES.values():
        raise TypeError(f"encoder must be a Conv4 or a ResNet, but is a {type(encoder).__name__}")
    header = {"format": FORMAT, "version": str(VERSION), "architecture": type(encoder).__name__}
    header["arguments"] = json.dumps(encoder.arguments)
    if repr(_built(header)) != repr(encoder):
        raise ValueError("encoder's layers have been changed, so load could not rebuild it")
    state = {name: x.cpu().contiguous() for name, x in encoder.state_dict().items()}
    with atomically(Path(path).expanduser()) as draft:
        draft.write_bytes(safetensors.torch.save(state, header))


def load(path: str | Path) -> nn.Module:
    """Return the encoder that ``save`` wrote to ``path``, on the CPU and in eval mode."""
    try:
        with safe_open(Path(path).expanduser(), "pt") as file:
            header = file.metadata() or {}
            state = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged or does not hold weights: {error}") from None
    checks.header(path, header, FORMAT, VERSION)
    encoder = _built(header)
    encoder.load_state_dict(state, assign=True)
    return encoder.eval()


def _built(header: dict[str, str]) -> nn.Module:
    with seeded(0):  # building a network draws random numbers, which are the caller's
        return _ARCHITECTURES[header["architecture"]](**json.loads(header["arguments"]))
