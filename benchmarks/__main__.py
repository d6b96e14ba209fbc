"""Run every contest, print the table, and write it into the book.

``python -m benchmarks WORD`` runs only the rows whose names contain the word, and writes nothing.
"""

import argparse
import itertools
import platform
from importlib.metadata import version
from pathlib import Path

import cpuinfo
import torch

from . import batch_losses, few_shot, two_stage
from .measure import DEVICE, Result, run

TABLE = Path(__file__).parent.parent / "book" / "_generated" / f"speed-{DEVICE.type}.md"
HEADER = [
    "| Work | mllib | Fastest peer | Speed-up | Memory | Peer's memory |",
    "|---|--:|--:|--:|--:|--:|",
]


def _time(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def _memory(result: Result) -> str:
    return f"{result.peak_bytes / 1e6:,.{0 if result.peak_bytes > 1e7 else 1}f} MB"


def _row(name: str, results: dict[str, Result]) -> str:
    ours = results.pop("mllib")
    cells = [name, _time(ours.seconds), "", "", _memory(ours), ""]
    if results:
        peer, best = min(results.items(), key=lambda item: item[1].seconds)
        cells[2:4] = f"{_time(best.seconds)} ({peer})", f"{best.seconds / ours.seconds:.1f}×"
        cells[5] = _memory(best)
    return f"| {' | '.join(cells)} |"


def _hardware() -> str:
    chip = f"{cpuinfo.get_cpu_info()['brand_raw']}, {torch.get_num_threads()} threads"
    if DEVICE.type == "cuda":
        chip += f", with an {torch.cuda.get_device_name()}"
    packages = ("torch", "torchvision", "pytorch-metric-learning", "easyfsl")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return (
        f"Measured on {chip}; {platform.system()}, Python {platform.python_version()}, {versions}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="")
    word = parser.parse_args().word
    lines = list(HEADER)
    print(*lines, sep="\n")
    for contest in itertools.chain(
        batch_losses.contests(), few_shot.contests(), two_stage.contests()
    ):
        if word in contest.name:
            lines.append(_row(contest.name, run(contest)))
            print(lines[-1], flush=True)
    print(_hardware())
    if not word:
        TABLE.write_text("\n".join([*lines, "", _hardware(), ""]), "utf-8")


main()
