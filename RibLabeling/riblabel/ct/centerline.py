"""From the walker's control points to a smooth centerline that spans the response."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.classes import TUBE_RADIUS_MM
from riblabel.ct.volume import Volume

_SECTION_RADIUS_MM = 4.6
_GRID = np.indices((7, 7)).reshape(2, -1).T * 1.5 - 4.5
_SECTION_MM = _GRID[np.linalg.norm(_GRID, axis=1) <= _SECTION_RADIUS_MM]
_SECTION_STEP_MM = 3.0
_BEYOND_MM = np.arange(0, 12, 0.5)


def spline(control_points: NDArray) -> NDArray:
    """Points 1 mm apart on the cubic Hermite spline through the control points."""
    knots = curves.arc_lengths(control_points)
    slopes = np.gradient(control_points, knots, axis=0)
    along = np.linspace(0, knots[-1], int(2 * knots[-1]) + 2)
    span = np.clip(np.searchsorted(knots, along) - 1, 0, len(knots) - 2)
    width = np.diff(knots)[span, None]
    t = (along - knots[span])[:, None] / width
    start, end = control_points[span], control_points[span + 1]
    bulge = (1 - t) * (width * slopes[span] - (end - start)) - t * (width * slopes[span + 1] - (end - start))
    return curves.resample(start + t * (end - start) + t * (1 - t) * bulge)


def centred(line: NDArray, rib: Volume, rounds: int) -> NDArray:
    """The line moved to the response's centre in each cross-section."""
    for _ in range(rounds):
        count = max(round(curves.length(line) / _SECTION_STEP_MM), 2) + 1
        points = curves.points_at(line, np.linspace(0, curves.length(line), count))
        tangents = curves.tangents(points)
        across = curves.unit(np.cross(tangents, np.eye(3)[np.abs(tangents).argmin(axis=1)]))
        offsets = _SECTION_MM @ np.stack([across, np.cross(tangents, across)], axis=1)
        weights = rib.linear(points[:, None] + offsets)
        shift = (weights[..., None] * offsets).sum(axis=1) / (weights.sum(axis=1, keepdims=True) + 0.3)
        line = spline(curves.smooth(points + shift, 1.0))
    return line


def to_the_ends(line: NDArray, rib: Volume, threshold: float) -> NDArray:
    """The walker stops short of each end. Go on to the centre of the tube's rounded cap."""
    for _ in range(2):
        heading = curves.heading(line, 6)
        fading = np.minimum.accumulate(rib.linear(line[-1] + _BEYOND_MM[:, None] * heading))
        # Between the samples, so that a rounding error in the scan cannot move the end by a whole step.
        more = np.interp(-threshold, -fading, _BEYOND_MM) - TUBE_RADIUS_MM + 0.75
        line = (np.vstack([line, line[-1] + more * heading]) if more > 0.1 else line)[::-1]
    return curves.resample(line)
