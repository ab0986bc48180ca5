"""``riblabel ct``."""

from __future__ import annotations

import argparse
from pathlib import Path

from riblabel.cli.options import add_result_options, add_scan_options


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    about = "extract and number the ribs in a CT"
    parser = subparsers.add_parser("ct", help=about, description=f"{about[0].upper()}{about[1:]}.")
    parser.add_argument(
        "scan", type=Path, metavar="SCAN", help="a NIfTI, NRRD or MetaImage file; a DICOM folder, zip or slice"
    )
    add_result_options(parser)
    add_scan_options(parser)


def run(args: argparse.Namespace) -> int:
    from riblabel.cases import process_ct
    from riblabel.cli.report import progress_bar, summary

    with progress_bar() as progress:
        ribs = process_ct(
            args.scan,
            args.output,
            overwrite=args.overwrite,
            series=args.series,
            orientation=args.orientation,
            model=args.model,
            device=args.device,
            progress=progress,
        )
    print(summary(ribs, args.output))
    return 0
