"""``riblabel export``."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from riblabel.cli.options import add_scan_options
from riblabel.errors import InputError
from riblabel.io.export import FORMATS, check_export, export, matching_image, needs_scan, read_result

if TYPE_CHECKING:
    from riblabel.ribs import RibSet

RESULT_HELP = "a result folder, its ribs.json or a .mrk.json"


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    about = "write a result as tables, curves, a label map or a training case"
    parser = subparsers.add_parser("export", help=about, description=f"{about.capitalize()}.")
    parser.add_argument("result", type=Path, nargs="+", metavar="RESULT", help=f"{RESULT_HELP}; or several .mrk.json")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="PATH",
        help="a folder, or one file whose name tells the format",
    )
    parser.add_argument(
        "-f",
        "--format",
        action="append",
        choices=FORMATS,
        metavar="NAME",
        help=f"{', '.join(FORMATS)}; may be repeated (default: all that can be made, except training)",
    )
    parser.add_argument("--scan", type=Path, metavar="SCAN", help="the result's CT or radiograph, for a training case")
    parser.add_argument("--overwrite", action="store_true", help="replace files that are already there")
    add_scan_options(parser)


def run(args: argparse.Namespace) -> int:
    ribs = read_result(*args.result)
    targets = _targets(ribs, args)
    for name, path in targets.items():
        check_export(ribs, name, path, has_scan=bool(args.scan), overwrite=args.overwrite)
    scan = args.scan and matching_image(ribs, args.scan, series=args.series, orientation=args.orientation)
    for name, path in targets.items():
        export(ribs, name, path, scan=scan, overwrite=args.overwrite)
        print(path)
    return 0


def _targets(ribs: RibSet, args: argparse.Namespace) -> dict[str, Path]:
    names = list(dict.fromkeys(args.format or ()))
    endings = [(suffix, name) for name, kind in FORMATS.items() for suffix in kind.suffixes]
    fitting = [(suffix, name) for suffix, name in endings if args.output.name.lower().endswith(suffix)]
    if names == ["training"] or (fitting and not args.output.is_dir()):
        if len(names) > 1:
            raise InputError(f"{args.output.name} can hold one format only; give a folder with -o.")
        return {names[0] if names else max(fitting, key=lambda ending: len(ending[0]))[1]: args.output}
    # A training case copies the patient's image, so it is made only on request.
    possible = [
        name
        for name, kind in FORMATS.items()
        if ribs.modality in kind.modalities and name != "training" and (args.scan or not needs_scan(ribs, name))
    ]
    return {name: args.output / FORMATS[name].file_name for name in names or possible}
