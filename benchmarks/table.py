"""Run every suite of contests, or those that you name, and write their tables into the book."""

import argparse
import itertools
import multiprocessing
import platform
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

from mllib.experiments.records import machine

from . import batch_losses, estimators, few_shot, page, search, two_stage
from .measure import DEVICE, Contest, Result, run

FOLDER = Path(__file__).parent.parent / "book" / "_generated"
SUITES = {
    "losses": batch_losses.contests,
    "episodes": few_shot.training_contests,
    "testing": few_shot.testing_contests,
    "two-stage": two_stage.contests,
    "estimators": estimators.contests,
    "search": search.contests,
}
HEADER = [
    "| Work | mllib | Fastest peer | Speed-up | Memory | Peer's memory |",
    "|---|--:|--:|--:|--:|--:|",
]


def _time(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def _memory(result: Result) -> str:
    return f"{result.peak_bytes / 1e6:,.{0 if result.peak_bytes > 1e7 else 1}f} MB"


def _rows(contest: Contest, results: dict[str, Result]) -> list[list[str]]:
    ours, peers = results["mllib"], {name: results[name] for name in contest.peers}
    cells = [contest.name, _time(ours.seconds), "", "", _memory(ours), ""]
    if peers:
        peer, best = min(peers.items(), key=lambda item: item[1].seconds)
        cells[2:4] = f"{_time(best.seconds)} ({peer})", f"{best.seconds / ours.seconds:.1f}×"
        cells[5] = _memory(best)
    rows = [cells]
    if contest.accuracy:
        rows.append(["– test accuracy", f"{ours.accuracy:.1%}", f"{best.accuracy:.1%}", "", "", ""])
    for name in contest.beside:
        other = f"{_time(results[name].seconds)}, {results[name].accuracy:.1%}"
        rows.append([f"– {name}, for comparison", "", other, "", "", ""])
    return rows


def _measure(suite: str, index: int) -> str | None:
    for contest in itertools.islice(SUITES[suite](), index, None):
        return "\n".join(f"| {' | '.join(row)} |" for row in _rows(contest, run(contest)))
    return None


def _hardware() -> str:
    chip = machine()["hardware"]
    packages = ("torch", "torchvision", "pytorch-metric-learning", "easyfsl", "faiss-cpu")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    return (
        f"Measured on {chip}; {platform.system()}, Python {platform.python_version()}, {versions}."
    )


def _table(suite: str) -> Iterator[str]:
    yield from HEADER
    for index in itertools.count():
        # A row that inherited the heap of the one before would get the wrong page faults.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            line = fresh.submit(_measure, suite, index).result()
        if line is None:
            break
        yield line
    yield f"\n{_hardware()}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=", ".join([*SUITES, "page"]))
    for suite in parser.parse_args().suites or [*SUITES, "page"]:
        lines = []
        for line in page.table() if suite == "page" else _table(suite):
            print(line, flush=True)
            lines.append(line)
        (FOLDER / f"speed-{DEVICE.type}-{suite}.md").write_text("\n".join(lines), "utf-8")


if __name__ == "__main__":
    main()
