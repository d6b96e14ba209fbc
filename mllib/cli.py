"""The ``mllib`` command."""

import argparse
import io
import sys
from collections.abc import Sequence

# Each command imports what it needs, so that --help need not wait for torch.


def _download(given: argparse.Namespace) -> None:
    from . import checks, data

    names = given.names or list(data.DOWNLOADS)
    for name in names:
        checks.choice("a data set's name", name, data.DOWNLOADS)
    for name in names:
        data.download(name)
        print(f"{name}: verified in {data.files.data_folder()}")


def _reproduce(given: argparse.Namespace) -> None:
    from . import experiments

    if given.name is None:
        _list_protocols()
        return
    record = experiments.reproduce(given.name, given.out, compile=given.compile)
    print(f"{record}: written to {given.out}")


def _list_protocols() -> None:
    from . import experiments

    hardware = set()
    for name, protocol in experiments.PROTOCOLS.items():
        cost = "no record"
        if name in experiments.shipped():
            record = experiments.record(name)
            cost = f"{record.minutes:.0f} min"
            hardware |= {trial.machine["hardware"] for trial in record.trials}
        print(f"{name:<25}{cost:>9}   {protocol.summary}")
    print(f"\nThe times are those of the shipped records, on: {'; '.join(sorted(hardware))}.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mllib", description="Tools for Near and Far.")
    commands = parser.add_subparsers(required=True, dest="command")

    summary = "Fetch and verify data sets ahead of a class, into MLLIB_DATA or your cache folder."
    download = commands.add_parser("download", help=summary, description=summary)
    names = "mnist, fashion-mnist, omniglot, groceries, intents (default: all)"
    download.add_argument("names", nargs="*", help=names)
    download.set_defaults(run=_download)

    summary = "Run one of the course's experiments in full, or carry on with one, and record it."
    reproduce = commands.add_parser("reproduce", help=summary, description=summary)
    reproduce.add_argument("name", nargs="?", help="leave it out to list them, with their cost")
    reproduce.add_argument("--out", default="records", help="the folder (default: records)")
    reproduce.add_argument("--compile", action="store_true", help="use torch.compile, for a GPU")
    reproduce.set_defaults(run=_reproduce)
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows's code page may have no τ
    parser = _parser()
    given = parser.parse_args(arguments)
    from .data import DataError

    try:
        given.run(given)
    except (DataError, ValueError, OSError) as error:
        parser.exit(1, f"mllib: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "\nmllib: stopped. Give the same command to carry on.\n")
