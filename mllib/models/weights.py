"""Trained networks as files. The format is safetensors, so opening one runs no code."""

import hashlib
import json
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from .. import checks
from ..files import atomically
from ..runtime import seeded
from .blueprints import blueprint, built
from .expectations import expecting_ink

FORMAT, VERSION = "near-and-far weights", 2
SHIPPED = Path(__file__).parent / "shipped"
PRETRAINED = ("omniglot-conv4", "omniglot-resnet")


def pretrained(name: str) -> nn.Module:
    """Return ``"omniglot-conv4"`` or ``"omniglot-resnet"``, in eval mode. Nothing is downloaded.

    Both take ``[batch, 1, 28, 28]`` with ink at 1 and paper at 0, as ``data.omniglot`` and
    ``data.handwriting`` return it, and refuse other scales until you train them further. Compare
    their embeddings by Euclidean distance.
    """
    checks.choice("name", name, PRETRAINED)
    return expecting_ink(load(SHIPPED / f"{name}.safetensors"))


def save(encoder: nn.Module, path: str | Path) -> None:
    """Write any network of this package to ``path``, with the arguments that rebuild it.

    An ``nn.Sequential`` of them will do too, such as a two-stage classifier. It may also hold
    torch's ``Linear``, ``Flatten`` and ``Identity``.
    """
    changed = "encoder's layers have been changed, so load could not rebuild it"
    try:
        architecture, arguments = blueprint(encoder)
    except (AttributeError, IndexError):
        raise ValueError(changed) from None
    header = {"format": FORMAT, "version": str(VERSION), "architecture": architecture}
    header["arguments"] = json.dumps(arguments, default=int)  # NumPy's integers
    if _outline(_rebuilt(header)) != _outline(encoder):
        raise ValueError(changed)
    state = {name: x.cpu().contiguous().clone() for name, x in encoder.state_dict().items()}
    header["checksum"] = _checksum(header, state)
    with atomically(Path(path).expanduser()) as draft:
        draft.write_bytes(safetensors.torch.save(state, header))


def load(path: str | Path) -> nn.Module:
    """Return the network that ``save`` wrote to ``path``, on the CPU and in eval mode."""
    try:
        with safe_open(Path(path).expanduser(), "pt") as file:
            header = file.metadata() or {}
            state = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise ValueError(f"{path} is damaged or does not hold weights: {error}") from None
    checks.header(path, header, FORMAT, VERSION)
    stated = header.pop("checksum", None)  # version 1 has none
    if (stated or header["version"] != "1") and stated != _checksum(header, state):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum")
    encoder = _rebuilt(header)
    encoder.load_state_dict(state, assign=True)
    return encoder.eval()


def _rebuilt(header: dict[str, str]) -> nn.Module:
    with seeded(0):  # building a network draws random numbers, which are the caller's
        return built(header["architecture"], json.loads(header["arguments"]))


def _outline(network: nn.Module) -> tuple[str, dict[str, torch.Size]]:
    every = network.named_modules(remove_duplicate=False)
    layers = [(type(layer), layer.extra_repr()) for _, layer in every]
    return str(layers), {name: x.shape for name, x in network.state_dict().items()}


def _checksum(header: dict[str, str], state: dict[str, Tensor]) -> str:
    total = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, x in sorted(state.items()):
        total.update(f"{name} {x.dtype} {list(x.shape)}".encode())
        total.update(x.flatten().view(torch.uint8).numpy().data)
    return total.hexdigest()
