"""A centerline as the few control points of a Slicer curve, and back."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from riblabel import curves

SPACING_MM = 18.0
TOLERANCE_MM = 0.5
_MARGIN = 0.96
_SLICER_POINTS_PER_SEGMENT = 10
_TRIES_PER_COUNT = 4


def to_control_points(points: NDArray, mm_per_unit: float = 1.0) -> NDArray:
    """Points on the line, through which Slicer's default curve stays within 0.5 mm of it.

    They lie about 18 mm apart, and closer where the line bends sharply.
    """
    along = curves.arc_lengths(points)
    tolerance = _MARGIN * TOLERANCE_MM / mm_per_unit
    knots = np.linspace(0, along[-1], max(round(along[-1] * mm_per_unit / SPACING_MM), 1) + 1)
    while True:
        for _ in range(_TRIES_PER_COUNT):
            controls = curves.points_at(points, knots)
            errors = _segment_errors(controls, points)
            if errors.max() <= tolerance:
                return controls
            # A spline's error grows as a power of the spacing; the low root keeps the spacing smooth.
            demand = np.concatenate([[0], np.cumsum(np.maximum(errors / tolerance, 0.5) ** 0.3)])
            knots = np.interp(np.linspace(0, demand[-1], len(knots)), demand, knots)
        if len(knots) >= max(len(points), along[-1] * mm_per_unit):
            return controls
        knots = np.interp(np.linspace(0, 1, len(knots) + 1 + len(knots) // 12), np.linspace(0, 1, len(knots)), knots)


def from_control_points(controls: NDArray) -> NDArray:
    """The line that Slicer draws through control points, in steps of about one unit, from end to end."""
    line = _spline(np.asarray(controls, dtype=float))
    length = curves.length(line)
    return curves.points_at(line, np.linspace(0, length, max(round(length), 1) + 1))


def distances_to_line(points: NDArray, line: NDArray) -> NDArray:
    """The distance from each point to the nearest place on a polyline."""
    return np.linalg.norm(points - nearest_on_line(points, line)[0], axis=1)


def nearest_on_line(points: NDArray, line: NDArray) -> tuple[NDArray, NDArray]:
    """For each point, the nearest place on a polyline and how far along the line that is."""
    starts, steps = line[:-1], np.diff(line, axis=0)
    squares = np.maximum((steps**2).sum(axis=1), 1e-12)
    reach = points @ steps.T - (starts * steps).sum(axis=1)
    share = np.clip(reach / squares, 0, 1)
    segment = ((starts**2).sum(axis=1) - 2 * points @ starts.T + share * (share * squares - 2 * reach)).argmin(axis=1)
    share = share[np.arange(len(points)), segment]
    along = curves.arc_lengths(line)[segment] + share * np.sqrt(squares[segment])
    return starts[segment] + share[:, None] * steps[segment], along


def _segment_errors(controls: NDArray, points: NDArray) -> NDArray:
    """How far the curve strays from the line between each two control points."""
    drawn = _spline(controls)[:-1]
    return distances_to_line(drawn, points).reshape(-1, _SLICER_POINTS_PER_SEGMENT).max(axis=1)


def _spline(controls: NDArray) -> NDArray:
    return _spline_weights(len(controls)) @ controls


@cache
def _spline_weights(count: int) -> NDArray:
    """Slicer's cardinal spline as a matrix: a cubic spline over the points' indices, at rest at both ends."""
    identity = np.eye(count)
    system = 4 * identity + np.eye(count, k=1) + np.eye(count, k=-1)
    changes = 3 * (np.eye(count, k=1) - np.eye(count, k=-1))
    system[[0, -1]], changes[[0, -1]] = identity[[0, -1]], 0
    slopes = np.linalg.solve(system, changes)
    place = np.linspace(0, count - 1, (count - 1) * _SLICER_POINTS_PER_SEGMENT + 1)
    index = np.minimum(place.astype(int), count - 2)
    t = (place - index)[:, None]
    rise = t * t * (3 - 2 * t)
    bend = t * (1 - t) * ((1 - t) * slopes[index] - t * slopes[index + 1])
    return (1 - rise) * identity[index] + rise * identity[index + 1] + bend
