"""Options that several sub-commands share."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_result_options(parser: argparse.ArgumentParser) -> None:
    """Where one case's result goes, and which model makes it."""
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="folder for the result")
    parser.add_argument("--overwrite", action="store_true", help="replace a result that is already in DIR")
    parser.add_argument("--model", type=Path, metavar="FILE", help="a model's .pt file (default: the shipped model)")
    parser.add_argument("--device", metavar="NAME", help="cpu, cuda or cuda:N (default: cuda where there is one)")


def add_scan_options(parser: argparse.ArgumentParser) -> None:
    """How a CT is read: the arguments of ``read_scan``."""
    parser.add_argument("--series", metavar="N", help="the DICOM series to read, as the refusal lists them")
    parser.add_argument(
        "--orientation",
        metavar="CODE",
        help="replaces the header's orientation: the patient's direction (L/R, P/A, S/I) in which each of the file's "
        "three voxel axes runs, such as LPS",
    )
