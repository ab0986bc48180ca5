"""The space between two ribs."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

FARTHEST_MM = 85.0
_LEAST_POINTS = 2
_STRIDE = 3


def height_over(points: NDArray, others: NDArray) -> float | None:
    """How far one line runs above (+) or below (-) another, where they run side by side; None if nowhere."""
    points, others = points[::_STRIDE], others[::_STRIDE]
    if not len(points):
        return None
    squared = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T
    nearest = squared.argmin(axis=1)
    offsets = points - others[nearest]
    distance = np.linalg.norm(offsets, axis=1)
    alongside = (nearest > 0) & (nearest < len(others) - 1) & (distance < FARTHEST_MM)
    if alongside.sum() < _LEAST_POINTS:
        return None
    return float(np.median(distance[alongside]) * np.sign(offsets[alongside, 2].mean()))
