"""``riblabel unfold``."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from riblabel.cli.export import RESULT_HELP
from riblabel.cli.options import add_scan_options
from riblabel.errors import InputError
from riblabel.io.export import check_free, matching_image, read_result, writing


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    about = "show all ribs straightened, in one picture or volume"
    parser = subparsers.add_parser("unfold", help=about, description=f"{about.capitalize()}.")
    parser.add_argument("scan", type=Path, metavar="SCAN", help="the CT that the result was made from")
    parser.add_argument("result", type=Path, metavar="RESULT", help=RESULT_HELP)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="a .png, or a .nii.gz, .nii, .nrrd or .mha"
    )
    parser.add_argument("--angle", type=finite, default=0.0, metavar="DEG", help="turn the ribs about their own axes")
    parser.add_argument(
        "--window", type=finite, nargs=2, metavar=("WIDTH", "LEVEL"), help="of the picture, in HU (default: fitted)"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    add_scan_options(parser)


def finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def run(args: argparse.Namespace) -> int:
    from riblabel.ct.unfold import UnfoldedCage
    from riblabel.io.atomic import replacing
    from riblabel.io.export_volume import SUFFIXES, write_volume

    name = args.output.name.lower()
    if not name.endswith((".png", *SUFFIXES)):
        raise InputError(f"{args.output} names no known format; end it with .png or with {', '.join(SUFFIXES)}.")
    if args.window and args.window[0] <= 0:
        raise InputError("The window's width must be above zero; give it first, as in --window 1500 400.")
    check_free(args.output, overwrite=args.overwrite)
    ribs = read_result(args.result)
    if ribs.modality != "CT":
        raise InputError("This is the result of a radiograph, which cannot be unfolded; give a CT and its result.")
    cage = UnfoldedCage(matching_image(ribs, args.scan, series=args.series, orientation=args.orientation).image, ribs)
    with writing(args.output):
        if name.endswith(".png"):
            with replacing(args.output) as draft:
                cage.picture(args.angle, args.window).save(draft)
        else:
            write_volume(cage.volume(args.angle), args.output)
    print(args.output)
    return 0
