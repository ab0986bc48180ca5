"""The ``riblabel`` command. Each sub-command is a module with ``add_parser(subparsers)`` and ``run(args)``."""

from __future__ import annotations

import argparse
import faulthandler
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from riblabel.errors import Cancelled, InputError

COMMANDS = [
    "ct",
    "cxr",
    "batch",
    "export",
    "unfold",
    "locate",
    "evaluate",
]
REFUSED, INTERRUPTED = 3, 130
_ONE_CASE = ("ct", "cxr")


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


def launch() -> NoReturn:
    """``main`` as a process of its own, which may cut corners that a caller's process may not."""
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    # A folder's name may have letters that the terminal's encoding lacks.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not sys.argv[1:] or sys.argv[1] not in _ONE_CASE:
        sys.exit(main())
    if not sys.warnoptions:
        _silence_libraries()
    # Being told to stop then removes temporary files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # One case makes little garbage, and collecting during torch's import takes a good share of the run.
    gc.disable()
    # The reader takes the interpreter's lock back after every block, and would wait 5 ms each time.
    sys.setswitchinterval(1e-4)
    if sys.version_info >= (3, 15):
        sys.set_lazy_imports_filter(_only_for_compiling)
        sys.set_lazy_imports("all")
    status = main()
    sys.stdout.flush()
    sys.stderr.flush()
    # Every file is closed by now; unloading torch would only keep the user waiting.
    os._exit(status)


def _only_for_compiling(importer: str, module: str, names: tuple[str, ...] | None) -> bool:
    """Torch's rules for tensors without data take a fifth of its import. Deferring more breaks its import cycles."""
    return importer == module == "torch" and names == ("_meta_registrations",)


def _silence_libraries() -> None:
    """The JPEG decoders print straight to standard error, even for sound files. Python keeps its own way there."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    faulthandler.enable()
