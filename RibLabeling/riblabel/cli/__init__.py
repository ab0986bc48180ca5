"""The ``riblabel`` command. Each sub-command is a module with ``add_parser(subparsers)`` and ``run(args)``."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from riblabel.errors import Cancelled, InputError

COMMANDS = [
    "ct",
    "cxr",
]
REFUSED, INTERRUPTED = 3, 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="riblabel",
        description="Numbered rib centerlines from CT and chest radiographs. Research software, not a medical device.",
        epilog="Exit status: 0 done, 2 wrong usage, 3 input refused.",
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        import_module(f"{__name__}.{name}").add_parser(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    try:
        return int(import_module(f"{__name__}.{args.command}").run(args))
    except InputError as error:
        print(error, file=sys.stderr)
        return REFUSED
    except (KeyboardInterrupt, Cancelled):
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED
