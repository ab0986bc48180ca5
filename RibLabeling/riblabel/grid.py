"""Between an image's voxel indices and LPS millimetres."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.ribs import Geometry

PIXEL_GRID = Geometry((1, 1, 1), (1.0, 1.0, 1.0), (0.0, 0.0, 0.0), tuple(np.eye(3).ravel().tolist()))
"""The geometry that Slicer gives a picture which states none."""


def voxel_axes(geometry: Geometry) -> NDArray:
    """A 3 x 3 matrix whose columns are the LPS steps from one column, row and slice to the next."""
    return np.reshape(geometry.direction, (3, 3)) * geometry.spacing


def index_to_lps(geometry: Geometry, indices: NDArray) -> NDArray:
    """(column, row, slice), or a radiograph's (column, row), to (x, y, z)."""
    return indices @ voxel_axes(geometry).T[: indices.shape[-1]] + geometry.origin


def lps_to_index(geometry: Geometry, points: NDArray) -> NDArray:
    """(x, y, z) to fractional (column, row, slice)."""
    return (points - geometry.origin) @ np.linalg.inv(voxel_axes(geometry)).T
