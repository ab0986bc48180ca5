"""Voxels near a centerline."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from riblabel import curves
from riblabel.ct.volume import Volume

_FINE_STEP_MM = 0.5


def tube_voxels(volume: Volume, points: NDArray, radius_mm: float) -> tuple[tuple[NDArray, ...], NDArray, NDArray]:
    """The voxels within a radius of a line: their indices, distance from it, and mm along it."""
    line = curves.resample(points, _FINE_STEP_MM)
    stride = max(radius_mm, 2 * _FINE_STEP_MM)
    centres = np.rint(volume.lps_to_index(np.vstack([curves.resample(points, stride), line[-1]]))).astype(int)
    reach = int(np.ceil(np.hypot(radius_mm, stride / 2) / volume.spacing_mm + 0.5))
    near = (centres[:, None] + np.indices((2 * reach + 1,) * 3).reshape(3, -1).T - reach).reshape(-1, 3)
    near = near[((near >= 0) & (near < volume.array.shape)).all(axis=1)]
    flat = np.sort(np.ravel_multi_index(tuple(near.T), volume.array.shape))
    near = np.stack(np.unravel_index(flat[np.diff(flat, prepend=-1) > 0], volume.array.shape), axis=1)
    distance, nearest = KDTree(line).query(volume.index_to_lps(near), distance_upper_bound=radius_mm)
    inside = np.isfinite(distance)
    return tuple(near[inside].T), distance[inside], nearest[inside] * _FINE_STEP_MM
