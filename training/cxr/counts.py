"""A model's numbers on real radiographs, against ribs that were counted without seeing any result."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline

from riblabel.io.radiograph import read_radiograph
from riblabel.ribs import SIDES, RibSet
from training.cxr.evaluation import result_of

TEST_COUNTS = Path(__file__).parents[1] / "labels" / "cxr" / "test-counts.csv"
_COUNTED = {"top": 5, "bottom": 9}
"""The rib on which each count's point lies. From below it is the fourth from the end, so 12 pairs are assumed."""
_VERDICTS = ("same", "higher", "lower", "no rib")


def number_at(ribs: RibSet, point: NDArray) -> float:
    """The rib number at a point near the spine: a fraction between ribs, and counted on beyond the last."""
    sides = [ribs.on_side(side) for side in SIDES if len(ribs.on_side(side)) > 1]
    if not sides:
        return np.nan
    side = min(sides, key=lambda side: abs(np.mean([rib.points[:, 0].mean() for rib in side]) - point[0]))
    rows = [rib.points[np.abs(rib.points[:, 0] - point[0]).argmin(), 1] for rib in side]
    heights, first = np.unique(rows, return_index=True)
    return float(make_interp_spline(heights, [side[index].number or 0 for index in first], k=1)(point[1]))


def count_report(images: Iterable[tuple[Path, dict[str, str]]], model: Path | None, counts: Path) -> str:
    with counts.open(encoding="utf-8", newline="") as file:
        counted = {row["image"]: row for row in csv.DictReader(file)}
    tally: Counter[tuple[str, str, str, str]] = Counter()
    for path, facts in images:
        ribs, row = result_of(read_radiograph(path).pixels, model), counted.get(path.name, {})
        for end, number in _COUNTED.items():
            if row.get(f"{end}_x"):
                off = np.rint(number_at(ribs, np.array([row[f"{end}_x"], row[f"{end}_y"]], float)) - number)
                verdict = "same" if off == 0 else "higher" if off > 0 else "lower" if off < 0 else "no rib"
                group = facts["view"], end, row[f"{end}_sure"]
                tally[*group, verdict] += 1
                tally[*group, "unmarked"] += verdict != "same" and not any(rib.doubtful for rib in ribs)
    lines = [
        "Images whose number is the same as the count's, higher or lower; and those that differ with no rib doubtful",
        f"{'':<22}" + "".join(f"{name:>10}" for name in (*_VERDICTS, "unmarked")),
    ]
    for group in sorted({key[:3] for key in tally}, reverse=True):
        lines.append(
            f"{' '.join(group):<22}" + "".join(f"{tally[*group, name]:>10}" for name in (*_VERDICTS, "unmarked"))
        )
    return "\n".join(lines)
