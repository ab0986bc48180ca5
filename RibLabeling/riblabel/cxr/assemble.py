"""From placed key points to ribs on the file's pixel grid, with the ribs that are absent."""

from __future__ import annotations

from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray

from riblabel.control_points import from_control_points, nearest_on_line
from riblabel.cxr.centerlines import Courses, trace_courses
from riblabel.cxr.faintness import faint_ribs
from riblabel.cxr.landmarks import LABELS, keypoint_of
from riblabel.cxr.look import Look
from riblabel.cxr.miscounts import miscounts
from riblabel.cxr.solve import Placement
from riblabel.ribs import DOUBTFUL_BELOW, Rib

UNSURE = 0.45
"""The highest confidence of a rib that was placed from its neighbours, or whose count cannot be trusted."""

_UNSEEN_ABOVE = 0.5
_ON_RIB_MM = 4.0
_SNAP_MM = 9.0
_HALF_RIB_MM = 6.0
_EDGE_MM = 25.0
_FIRST_RIB_MM = 15.0
"""How far the first rib reaches above the key point of the second."""
_CONFIDENCE_REACH_MM = np.array([20.0, 11.0])
_INFERRED_NOTE = "Placed from its neighbours; the rib itself was not seen clearly."
_FAINT_NOTE = "It shows far less than the ribs around it; it may be missing, hidden or beside this curve."
_PLACE_NOTE = "The point's place is unsure; check that it lies on its own rib."


def assemble(
    look: Look, placement: Placement, fixed: Collection[int], to_stored: Callable[[NDArray], NDArray]
) -> tuple[list[Rib], dict[str, str]]:
    """The ribs, and for each other label why it has none."""
    seeds, mm = np.nan_to_num(placement.refined), placement.mm_per_pixel
    courses = trace_courses(look, seeds, mm)
    causes = miscounts(np.where(look.frame.shows(placement.refined)[:, None, None], courses.controls, np.nan))
    faint = faint_ribs(look.frame.pixels, courses.controls, mm)
    ribs, absent = [], {}
    for index, label in enumerate(LABELS):
        number, seed = int(label[1:]), seeds[index]
        is_fixed, inferred = index in fixed, bool(placement.inferred[index])
        line = from_control_points(courses.controls[index] * mm) / mm
        keypoint = keypoint_of(line, number)
        gap = seed - _nearest(line, seed)
        off_rib = np.linalg.norm(gap) * mm > (_ON_RIB_MM if is_fixed else _SNAP_MM)
        if off_rib:
            line = line + gap
        if off_rib or is_fixed:
            keypoint = seed
        elif not inferred:
            # Peak and centerline meet halfway: across the rib, and along ribs 2 and 3 too, whose ends are unsure.
            keypoint = _nearest(line, (keypoint + seed) / 2) if number <= 3 else keypoint
            line, keypoint = line + gap / 2, keypoint + gap / 2
        shown = np.flatnonzero(look.frame.shows(line))
        if not is_fixed and (reason := _absence(look, placement, index, keypoint, len(shown))):
            absent[label] = reason
            continue
        first, last = (shown[0], shown[-1]) if len(shown) > 1 else (0, len(line) - 1)
        share = look.share_near(index, keypoint, _CONFIDENCE_REACH_MM / mm)
        confidence = 1.0 if is_fixed else min(float(courses.certainty[index]), share, 1.0)
        inferred |= not is_fixed and bool(off_rib or faint[index] or look.frame.is_flat(keypoint, _HALF_RIB_MM / mm))
        miscount = "" if is_fixed else causes[index]
        unseen = _FAINT_NOTE if faint[index] else _INFERRED_NOTE
        cause = "" if is_fixed else unseen if inferred else _hesitation(courses, index, share)
        ribs.append(
            Rib(
                label,
                to_stored(line[first : last + 1]),
                min(confidence, UNSURE) if inferred or miscount else confidence,
                to_stored(keypoint),
                inferred=inferred,
                head_in_view=bool(first == 0),
                cut=len(shown) < len(line),
                notes=tuple(filter(None, (cause, miscount))),
                edited=is_fixed,
            )
        )
    return ribs, absent


def top_is_missing(look: Look, placement: Placement, absent: Collection[str]) -> bool:
    """Neither side shows a first rib's place. The numbers then rest on the look of the ribs alone, not on a count."""
    seconds = [LABELS.index(label) for label in ("L2", "R2") if label not in absent]
    return not look.frame.shows(placement.refined[seconds] - (0, _FIRST_RIB_MM / placement.mm_per_pixel)).any()


def _hesitation(courses: Courses, index: int, share: float) -> str:
    """Why the network's own confidence makes a rib doubtful, or an empty string."""
    if courses.certainty[index] < DOUBTFUL_BELOW:
        return f"The number is unsure; this could be rib {courses.rival[index]}."
    return _PLACE_NOTE if share < DOUBTFUL_BELOW else ""


def _nearest(line: NDArray, point: NDArray) -> NDArray:
    return nearest_on_line(point[None], line)[0][0]


def _absence(look: Look, placement: Placement, index: int, keypoint: NDArray, points_shown: int) -> str | None:
    if np.isnan(placement.refined[index]).any():
        return "out of view" if look.unseen[index] > _UNSEEN_ABOVE else "not found"
    if points_shown < 2 or not look.frame.shows(np.stack([keypoint, placement.refined[index]])).all():
        return "out of view"
    if placement.inferred[index] and look.unseen[index] > _UNSEEN_ABOVE:
        corners = keypoint + np.array([[-1], [1]]) * _EDGE_MM / placement.mm_per_pixel
        return "not found" if look.frame.shows(corners).all() else "out of view"
    return None
