"""Voxels near a centerline."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from riblabel import curves
from riblabel.ct.volume import Volume
from riblabel.grid import PIXEL_GRID, voxels_around
from riblabel.ribs import Geometry

_FINE_STEP_MM = 0.5


def tube_voxels(volume: Volume, points: NDArray, radius_mm: float) -> tuple[tuple[NDArray, ...], NDArray, NDArray]:
    """The voxels within a radius of a line: their indices, distance from it, and mm along it."""
    line = curves.resample(points, _FINE_STEP_MM)
    grid = Geometry(volume.array.shape[::-1], (volume.spacing_mm,) * 3, tuple(volume.origin), PIXEL_GRID.direction)
    near = voxels_around(grid, line, radius_mm)[:, ::-1]
    distance, nearest = KDTree(line).query(volume.index_to_lps(near), distance_upper_bound=radius_mm)
    inside = np.isfinite(distance)
    return tuple(near[inside].T), distance[inside], nearest[inside] * _FINE_STEP_MM
