"""``riblabel cxr``."""

from __future__ import annotations

import argparse
from pathlib import Path

from riblabel.cli.options import add_result_options


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    about = "number the posterior ribs in a frontal chest radiograph"
    parser = subparsers.add_parser("cxr", help=about, description=f"{about.capitalize()}.")
    parser.add_argument("image", type=Path, metavar="IMAGE", help="a DICOM (CR or DX), PNG, JPEG or TIFF file")
    add_result_options(parser)
    parser.add_argument("--spacing", type=float, metavar="MM", help="the size of a pixel, in place of the file's")


def run(args: argparse.Namespace) -> int:
    from riblabel.cases import process_radiograph
    from riblabel.cli.report import progress_bar, summary

    with progress_bar() as progress:
        ribs = process_radiograph(
            args.image,
            args.output,
            overwrite=args.overwrite,
            spacing=args.spacing,
            model=args.model,
            device=args.device,
            progress=progress,
        )
    print(summary(ribs, args.output))
    return 0
