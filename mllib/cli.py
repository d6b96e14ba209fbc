"""The ``mllib`` command."""

import argparse
from collections.abc import Sequence

from . import checks, data
from .data.files import data_folder


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="mllib", description="Tools for Near and Far.")
    commands = parser.add_subparsers(required=True, dest="command")
    summary = "Fetch and verify data sets ahead of a class, into MLLIB_DATA or your cache folder."
    download = commands.add_parser("download", help=summary, description=summary)
    download.add_argument("names", nargs="*", help=f"{', '.join(data.DOWNLOADS)} (default: all)")
    names = parser.parse_args(arguments).names or list(data.DOWNLOADS)
    try:
        for name in names:
            checks.choice("a data set's name", name, data.DOWNLOADS)
        for name in names:
            data.download(name)
            print(f"{name}: verified in {data_folder()}")
    except (data.DataError, ValueError) as error:
        parser.exit(1, f"mllib: {error}\n")
