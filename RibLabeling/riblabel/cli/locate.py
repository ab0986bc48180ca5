"""``riblabel locate``."""

from __future__ import annotations

import argparse
from pathlib import Path

from riblabel.cli.export import RESULT_HELP
from riblabel.cli.unfold import finite
from riblabel.io.export import check_free, read_result, writing

_COLUMNS = ["rib", "region", "from_head_mm", "off_centerline_mm", "certain", "sentence"]


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    about = "say which rib a point of a CT lies on"
    parser = subparsers.add_parser("locate", help=about, description=f"{about[0].upper()}{about[1:]}.")
    parser.add_argument("result", type=Path, metavar="RESULT", help=RESULT_HELP)
    given = parser.add_mutually_exclusive_group(required=True)
    given.add_argument("--point", type=finite, nargs=3, metavar=("X", "Y", "Z"), help="one point, in LPS millimetres")
    given.add_argument("--points", type=Path, metavar="CSV", help="a list with the columns x, y and z")
    parser.add_argument("--ras", action="store_true", help="the coordinates are RAS, as Slicer shows them")
    parser.add_argument("-o", "--output", type=Path, metavar="CSV", help="also write the list with the answers added")
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from riblabel.ct.locate import locate
    from riblabel.io.csv_tables import write_table
    from riblabel.io.point_list import RAS_TO_LPS, PointList, read_points

    if args.output:
        check_free(args.output, overwrite=args.overwrite)
    ribs = read_result(args.result)
    if args.points:
        given = read_points(args.points, ras=args.ras)
    else:
        point = np.array([args.point]) * (RAS_TO_LPS if args.ras else 1)
        given = PointList(list("ras" if args.ras else "lps"), [args.point], point)
    found = [locate(ribs, point) for point in given.points]
    if args.output:
        rows = (
            [*row, at.label, at.region, _mm(at.from_head_mm), _mm(at.off_centerline_mm), at.certain, at.sentence]
            for row, at in zip(given.rows, found, strict=True)
        )
        with writing(args.output):
            write_table(args.output, given.header + _COLUMNS, rows)
    print("\n".join(at.sentence for at in found))
    return 0


def _mm(distance: float | None) -> float | None:
    return None if distance is None else round(distance, 1)
