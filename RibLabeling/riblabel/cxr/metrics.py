"""The paper's localisation criterion and its Table 1, for radiographs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from riblabel.control_points import distances_to_line
from riblabel.cxr.landmarks import LABELS, TYPICAL_WIDTH_MM
from riblabel.ribs import RibSet

MAX_POINT_MM = 15.0
MAX_LINE_MM = 7.5
STEPS = {"unet": "U-Net alone", "crf": "with the CRF", "bound": "the CRF's upper bound", "refined": "with refinement"}
"""The earlier steps whose points a result keeps in ``details["steps"]``, and the bound that its hypotheses set."""


def distances(points: NDArray, keypoint: NDArray, centerline: NDArray) -> NDArray:
    """From each of the points (n, 2) to the key point and to the centerline: shape (2, n)."""
    return np.stack([np.linalg.norm(points - keypoint, axis=-1), distances_to_line(points, centerline)])


def meets_criterion(to_point_mm: NDArray, to_line_mm: NDArray) -> NDArray:
    return (to_point_mm <= MAX_POINT_MM) & (to_line_mm <= MAX_LINE_MM)


def pixel_size_mm(reference: RibSet) -> float:
    """The recorded spacing; without one, the size at which the cage is as wide as a typical adult's."""
    if spacing := reference.details.get("spacing_mm"):
        return float(spacing)
    points = np.concatenate([rib.points for rib in reference])
    return float(reference.details.get("estimated_spacing_mm") or TYPICAL_WIDTH_MM / np.ptp(points, axis=0).max())


@dataclass(frozen=True)
class Score:
    """Arrays of (image, label). NaN distances stand for points that one side lacks."""

    judged: NDArray
    """The reference has the rib, or says that it is out of view."""
    right: NDArray
    to_point_mm: NDArray
    to_line_mm: NDArray

    @property
    def points_right(self) -> float:
        return float(self.right.sum() / max(self.judged.sum(), 1))

    @property
    def images_right(self) -> float:
        return float((self.right == self.judged).all(axis=1).mean())


def score(found: Sequence[Mapping[str, NDArray]], references: Sequence[RibSet]) -> Score:
    """``found`` holds each image's candidates (n, 2) by label; of several, the best one counts."""
    shape = (len(references), len(LABELS))
    judged, right, misses = np.zeros(shape, bool), np.zeros(shape, bool), np.full((2, *shape), np.nan)
    for image, (candidates, reference) in enumerate(zip(found, references, strict=True)):
        for index, label in enumerate(LABELS):
            if reference.absent.get(label) == "out of view":
                judged[image, index], right[image, index] = True, label not in candidates
            elif label in reference and (keypoint := reference[label].keypoint) is not None:
                judged[image, index] = True
                if label in candidates:
                    points = np.reshape(candidates[label], (-1, 2))
                    miss = distances(points, keypoint, reference[label].points) * pixel_size_mm(reference)
                    right[image, index] = meets_criterion(*miss).any()
                    misses[:, image, index] = miss[:, miss[0].argmin()]
    return Score(judged, right, *misses)


def keypoints(ribs: RibSet) -> dict[str, NDArray]:
    return {rib.label: rib.keypoint for rib in ribs if rib.keypoint is not None}


def report(pairs: list[tuple[RibSet, RibSet]]) -> str:
    """For (result, reference) pairs: the rates of each step, and the distances of each key point."""
    results, references = zip(*pairs, strict=True)
    final = score([keypoints(result) for result in results], references)
    rows = {}
    if all("steps" in result.details or not len(result) for result in results):
        for step, name in STEPS.items():
            rows[name] = score([result.details.get("steps", {}).get(step, {}) for result in results], references)
    lines = [
        f"{len(pairs)} images, {final.judged.sum()} key points. Right: within {MAX_POINT_MM:g} mm of the "
        f"reference point and {MAX_LINE_MM:g} mm of its centerline.",
        "",
        f"{'Step':<24}{'Points right':>14}{'Images right':>14}",
        *(
            f"{name:<24}{s.points_right:>14.1%}{s.images_right:>14.1%}"
            for name, s in (rows | {"result": final}).items()
        ),
        "",
        _unmarked_line(results, final),
        "",
        f"{'':<14}{'To the point (mm)':>20}{'To the line (mm)':>20}",
        f"{'Rib':<6}{'Right':>8}{'median':>10}{'mean':>10}{'median':>10}{'mean':>10}",
        *(_distance_row(label, final, [index]) for index, label in enumerate(LABELS)),
        _distance_row("All", final, list(range(len(LABELS)))),
    ]
    if unscaled := sum(not reference.details.get("spacing_mm") for reference in references):
        lines += ["", f"{unscaled} references have no pixel spacing; their millimetres come from the cage's size."]
    return "\n".join(lines)


def _unmarked_line(results: Sequence[RibSet], final: Score) -> str:
    sure = final.judged & [[label in ribs and not ribs[label].doubtful for label in LABELS] for ribs in results]
    wrong = final.judged & ~final.right
    return f"Not marked doubtful: {sure.sum()} points, with {(sure & wrong).sum()} of the {wrong.sum()} wrong ones."


def _distance_row(name: str, result: Score, columns: list[int]) -> str:
    judged = result.judged[:, columns].sum()
    cells = [f"{result.right[:, columns].sum() / judged:>8.1%}" if judged else f"{'-':>8}"]
    for values in (result.to_point_mm[:, columns], result.to_line_mm[:, columns]):
        known = values[np.isfinite(values)]
        cells += [f"{average(known):>10.1f}" if len(known) else f"{'-':>10}" for average in (np.median, np.mean)]
    return f"{name:<6}{''.join(cells)}"
