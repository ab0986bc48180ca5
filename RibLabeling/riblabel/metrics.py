"""The measures of Lenga et al. 2018 for CT results: Table 2 (voxels), Table 3 (centerlines), Table 4 (missed ribs)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from riblabel import curves
from riblabel.ct.classes import CLASS_NAMES
from riblabel.ribs import Rib, RibSet

TRUE_POSITIVE_MM = 5.0
MISSED_BELOW = 0.5
WELL_TRACED_FROM = 0.8
_LINE_STEP_MM = 0.05


@dataclass(frozen=True)
class Counts:
    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    distance_sum_mm: float = 0.0

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def sensitivity(self) -> float:
        return _ratio(self.true_positives, self.true_positives + self.false_negatives)

    @property
    def precision(self) -> float:
        return _ratio(self.true_positives, self.true_positives + self.false_positives)

    @property
    def dice(self) -> float:
        return _ratio(2 * self.true_positives, 2 * self.true_positives + self.false_positives + self.false_negatives)

    @property
    def distance_mm(self) -> float:
        """The mean, over the true positives, from a result's point to the reference line."""
        return _ratio(self.distance_sum_mm, self.true_positives)


@dataclass(frozen=True)
class Comparison:
    """One result against its reference. A point is right only if its rib has the right label."""

    counts: dict[str, Counts]
    traced: dict[str, float]
    """For each reference rib, the share of its length that was found."""
    false_ribs: list[str]
    """Ribs of the result that lie mostly on no reference rib."""
    misnumbered: list[str]
    """Ribs of the result that carry a number and lie on a reference rib with another."""

    @property
    def missed(self) -> list[str]:
        return [label for label, share in self.traced.items() if share < MISSED_BELOW]


def compare(result: RibSet, reference: RibSet) -> Comparison:
    false_ribs, misnumbered, matched = [], [], {}
    for rib in result:
        shares = {other.label: _share_near(rib, other) for other in reference if other.side == rib.side}
        under = max(shares, key=shares.__getitem__, default="")
        if shares.get(under, 0) < MISSED_BELOW and not (under and _share_near(reference[under], rib) >= MISSED_BELOW):
            false_ribs.append(rib.label)
        elif under != rib.label and "?" not in rib.label:
            misnumbered.append(rib.label)
        # The letters of unnumbered ribs mean nothing, so two of them are matched by place.
        if "?" in rib.label and "?" in under and under not in matched and rib.label not in false_ribs:
            matched[under] = rib
        elif "?" not in rib.label:
            matched[rib.label] = rib
    counts = {rib.label: _counts(matched.get(rib.label), rib) for rib in reference}
    for rib in result:
        if not any(rib is matched.get(label) for label in reference.labels):
            counts[rib.label] = counts.get(rib.label, Counts()) + _counts(rib, None)
    traced = {rib.label: _share_near(rib, matched[rib.label]) if rib.label in matched else 0.0 for rib in reference}
    return Comparison(counts, traced, false_ribs, misnumbered)


def report(pairs: Sequence[tuple[RibSet, RibSet]]) -> str:
    """Tables 3 and 4 for pairs of result and reference."""
    cases = [compare(result, reference) for result, reference in pairs]
    totals: dict[str, Counts] = {}
    for label, counts in (item for case in cases for item in case.counts.items()):
        row = label[:2] if "?" in label else label
        totals[row] = totals.get(row, Counts()) + counts
    rows = sorted(totals.items(), key=lambda item: (item[0][1:].zfill(2), item[0]))
    missed = np.array([len(case.missed) for case in cases])
    traced = np.array([share for case in cases for share in case.traced.values()])
    return "\n".join(
        [
            f"Centerlines (Table 3), {len(cases)} cases, at {TRUE_POSITIVE_MM:g} mm",
            f"{'rib':10}{'sens.':>8}{'prec.':>8}{'dist. mm':>10}{'Dice':>8}",
            *(
                f"{name:10}{c.sensitivity:8.3f}{c.precision:8.3f}{c.distance_mm:10.3f}{c.dice:8.3f}"
                for name, c in [*rows, ("all ribs", sum(totals.values(), Counts()))]
            ),
            "",
            "Missed ribs (Table 4)",
            *(
                f"{name:10}{(missed.clip(0, 3) == n).mean():8.1%}"
                for n, name in enumerate(("0", "1", "2", "3 or more"))
            ),
            "",
            f"Rightly labelled and traced over {WELL_TRACED_FROM:.0%} of their length: "
            f"{(traced >= WELL_TRACED_FROM).sum()} of {len(traced)} ribs",
            f"Wrongly numbered: {sum(len(case.misnumbered) for case in cases)}",
            f"False ribs: {sum(len(case.false_ribs) for case in cases)}",
        ]
    )


def voxel_scores(predicted: NDArray, true: NDArray) -> dict[str, Counts]:
    """Table 2's counts for one scan, from the class of each voxel, for the classes that the scan shows."""
    masks = {name: (predicted == value, true == value) for value, name in enumerate(CLASS_NAMES) if value}
    masks["rib"] = predicted > 0, true > 0
    return {
        name: Counts(int((said & real).sum()), int((said & ~real).sum()), int((~said & real).sum()))
        for name, (said, real) in masks.items()
        if real.any()
    }


def voxel_table(cases: Sequence[dict[str, Counts]]) -> str:
    lines = ["Voxels (Table 2)"]
    for name in (*CLASS_NAMES[1:], "rib"):
        scores = np.nan_to_num([(c.sensitivity, c.precision, c.dice) for case in cases if (c := case.get(name))])
        if len(scores):
            values = scores.mean(axis=0), scores.std(axis=0), *np.percentile(scores, [25, 50, 75], axis=0)
            lines.append(f"{name:18}{'sens.':>8}{'prec.':>8}{'Dice':>8}")
            for statistic, row in zip(("mean", "std.", "25%", "median", "75%"), values, strict=True):
                lines.append(f"  {statistic:16}" + "".join(f"{value:8.2f}" for value in row))
    return "\n".join(lines)


def _counts(rib: Rib | None, reference: Rib | None) -> Counts:
    if rib is None or reference is None:
        sizes = [0 if one is None else len(curves.resample(one.points)) for one in (rib, reference)]
        return Counts(0, *sizes)
    there, back = _distances(rib, reference), _distances(reference, rib)
    near = there <= TRUE_POSITIVE_MM
    return Counts(int(near.sum()), int((~near).sum()), int((back > TRUE_POSITIVE_MM).sum()), float(there[near].sum()))


def _distances(rib: Rib, other: Rib, step_mm: float = _LINE_STEP_MM) -> NDArray:
    """From each point of one rib, 1 mm apart, to the other's line; infinite where it is far."""
    line = KDTree(curves.resample(other.points, step_mm))
    return line.query(curves.resample(rib.points), distance_upper_bound=2 * TRUE_POSITIVE_MM)[0]


def _share_near(rib: Rib, other: Rib) -> float:
    return float((_distances(rib, other, 1.0) <= TRUE_POSITIVE_MM).mean())


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else float("nan")
