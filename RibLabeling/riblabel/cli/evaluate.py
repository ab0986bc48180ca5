"""``riblabel evaluate``: the papers' measures for a folder of results against a folder of references."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from riblabel.errors import InputError


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="compare results with references",
        description="Compare results with references. Each folder holds CASE/ribs.json or CASE.json.",
    )
    parser.add_argument("results", type=Path, metavar="RESULTS")
    parser.add_argument("references", type=Path, metavar="REFERENCES")


def run(args: argparse.Namespace) -> int:
    from riblabel import metrics
    from riblabel.cxr import metrics as radiograph_metrics
    from riblabel.io.ribs_json import load
    from riblabel.ribs import RibSet

    results, references = _cases(args.results), _cases(args.references)
    if len(results) == len(references) == 1 and "ribs" in results | references:
        results = dict(zip(references, results.values(), strict=True))
    if not results.keys() & references.keys():
        raise InputError("The two folders have no case in common; give each case the same name in both.")
    pairs = []
    for name, path in references.items():
        reference = load(path)
        # A case without a result counts as one in which every rib was missed.
        result = load(results[name]) if name in results else RibSet(reference.modality, ())
        if result.modality != reference.modality:
            raise InputError(f"Case {name} is {result.modality} in one folder and {reference.modality} in the other.")
        pairs.append((result, reference))
    for modality, report in (("CT", metrics.report), ("CXR", radiograph_metrics.report)):
        if chosen := [pair for pair in pairs if pair[1].modality == modality]:
            print(report(chosen))
    if unanswered := sorted(references.keys() - results.keys()):
        print(f"No result, so every rib counts as missed: {', '.join(unanswered)}")
    if unused := sorted(results.keys() - references.keys()):
        print(f"No reference, so left out: {', '.join(unused)}")
    return 0


def _cases(folder: Path) -> dict[str, Path]:
    if (folder / "ribs.json").is_file():
        return {"ribs": folder / "ribs.json"}
    named = {path.stem: path for path in folder.glob("*.json") if not path.name.endswith(".mrk.json")}
    cases = {path.parent.relative_to(folder).as_posix(): path for path in folder.rglob("ribs.json")} or named
    if not cases:
        raise InputError(f"{folder} holds no CASE/ribs.json or CASE.json; check the path.")
    return dict(sorted(cases.items()))
