"""``riblabel batch``."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from riblabel.errors import InputError


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    about = "process a folder or a list of CTs and radiographs"
    parser = subparsers.add_parser(
        "batch", help=about, description=f"{about[0].upper()}{about[1:]}. Run it again to resume."
    )
    parser.add_argument("source", type=Path, metavar="CASES", help="a folder, or a CSV or text file that lists paths")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="folder for all results")
    parser.add_argument("--include", metavar="PATTERN", help="only files and DICOM folders named like this: '*.nii.gz'")
    parser.add_argument("--overwrite", action="store_true", help="make results anew, except corrected ones")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=positive, default=2, metavar="N", help="cases at a time (default: 2)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which sees the same paths")
    parser.add_argument("--ct-model", type=Path, metavar="FILE", help="a CT model's .pt file")
    parser.add_argument("--cxr-model", type=Path, metavar="FILE", help="a radiograph model's .pt file")
    parser.add_argument("--device", metavar="NAME", help="cpu, cuda or cuda:N (default: cuda where there is one)")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def run(args: argparse.Namespace) -> int:
    from riblabel.batch.case import GALLERY, SUMMARY
    from riblabel.batch.cohort import run_batch
    from riblabel.cli.report import progress_bar

    with progress_bar() as bar:
        outcomes = run_batch(
            args.source,
            args.output,
            include=args.include,
            overwrite=args.overwrite,
            workers=args.workers,
            scheduler=args.scheduler,
            ct_model=args.ct_model,
            cxr_model=args.cxr_model,
            device=args.device,
            progress=bar if sys.stderr.isatty() else _log,
        )
    results = [outcome.findings for outcome in outcomes if outcome.findings]
    for outcome in outcomes:
        if not outcome.findings:
            print(f"Failed:   {outcome.case.name}: {outcome.reason}")
    kept, corrected = sum(o.kept for o in outcomes), sum(o.status == "corrected" for o in outcomes)
    earlier = f" ({kept} kept from before, {corrected} of them corrected)" if kept else ""
    print(f"Results:  {len(results)} of {len(outcomes)} cases{earlier}")
    print(f"To check: {sum(found.needs_review for found in results)}")
    print(f"Written:  {SUMMARY} and {GALLERY} in {args.output}")
    if not results:
        raise InputError(f"No case gave a result; the reasons are in {args.output / SUMMARY}.")
    return 0


def _log(fraction: float, step: str) -> None:
    """A line for each case, for a log file."""
    print(step, flush=True)
