"""Run every contest, print the table, and write it into the book.

If you name some suites, only those run, and the book is left as it is.
"""

import argparse
import itertools
import multiprocessing
import platform
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import cpuinfo
import torch

from . import batch_losses, few_shot, two_stage
from .measure import DEVICE, Result, run

TABLE = Path(__file__).parent.parent / "book" / "_generated" / f"speed-{DEVICE.type}.md"
SUITES = {"losses": batch_losses, "few-shot": few_shot, "two-stage": two_stage}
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


def _measure(suite: str, index: int) -> str | None:
    for contest in itertools.islice(SUITES[suite].contests(), index, None):
        return _row(contest.name, run(contest))
    return None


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
    parser.add_argument("suites", nargs="*", help=", ".join(SUITES))
    chosen = parser.parse_args().suites
    lines = list(HEADER)
    print(*lines, sep="\n")
    for suite in chosen or SUITES:
        for index in itertools.count():
            # A row that inherited the heap of the one before would get the wrong page faults.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                line = fresh.submit(_measure, suite, index).result()
            if line is None:
                break
            lines.append(line)
            print(line, flush=True)
    print(_hardware())
    if not chosen:
        TABLE.write_text("\n".join([*lines, "", _hardware(), ""]), "utf-8")


if __name__ == "__main__":
    main()
