"""The protocols by name, their shipped records, and how to run one again."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from .. import checks
from .protocols import contest, conv4, resnet, search, wang
from .records import SHIPPED, Record
from .runner import Runner


class Protocol(NamedTuple):
    summary: str
    run: Callable[[Runner], None]


#: Every protocol by name, with a line on what it does.
PROTOCOLS = {
    "wang": Protocol("Wang's comparison, as published and mended", wang.protocol),
    "contest": Protocol("five losses, each tuned, on one budget", contest.protocol),
    "conditions": Protocol("few labels, noisy labels, convolutions", contest.conditions),
    **{
        f"conv4-{split}-{shots}-shot": Protocol(
            "Snell et al.'s recipe", partial(conv4.as_published, split=split, shots=shots)
        )
        for split, shots in product(("vinyals", "first-1050"), (1, 5))
    },
    "conv4-ablations": Protocol("short runs, one change each", conv4.ablations),
    "resnet-choices": Protocol("short runs on the validation alphabets", resnet.choices),
    **{
        f"resnet-{split}": Protocol("the strong recipe", partial(resnet.protocol, split=split))
        for split in ("lake", "vinyals")
    },
    "search": Protocol("five losses, each tuned, on unseen classes", search.protocol),
}


def shipped() -> list[str]:
    """Return the names of the protocols whose record comes with the package."""
    return [name for name in PROTOCOLS if (SHIPPED / f"{name}.json").exists()]


def record(name: str) -> Record:
    """Return the shipped record of the protocol ``name``."""
    checks.choice("name", name, shipped())
    return Record.read(SHIPPED / f"{name}.json")


def reproduce(
    name: str, folder: str | Path = "records", progress: bool = True, compile: bool = False
) -> Record:
    """Run the protocol ``name`` in full, and write ``folder/name.json`` and any trained weights.

    After an interruption, the same call carries on. To start afresh, name another folder.
    ``compile`` trains through ``torch.compile``, which may repay a long protocol on a GPU.
    """
    checks.choice("name", name, PROTOCOLS)
    folder = Path(folder).expanduser().resolve()
    if folder.is_relative_to(SHIPPED.resolve().parents[1]):
        raise ValueError(f"{folder} is inside the package, whose records stay as they are")
    runner = Runner(name, folder, progress, compile)
    PROTOCOLS[name].run(runner)
    return runner.finish()
