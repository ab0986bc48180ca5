"""Between an image's voxel indices and LPS millimetres."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.errors import InputError
from riblabel.ribs import Geometry, RibSet

if TYPE_CHECKING:
    import SimpleITK as sitk

_SAME_PLACE_MM = 0.5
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


def ball_reach(geometry: Geometry, radius_mm: float) -> NDArray:
    """How many voxels along each axis a ball can extend from the voxel that holds its centre."""
    return (radius_mm * np.linalg.norm(np.linalg.inv(voxel_axes(geometry)), axis=1) + 0.5).astype(int)


def voxels_around(geometry: Geometry, line: NDArray, radius_mm: float) -> NDArray:
    """(column, row, slice) of a set of voxels that includes all within the radius of a line."""
    centres = np.vstack([curves.resample(line, radius_mm), line[-1]])
    reach = ball_reach(geometry, 1.5 * radius_mm)
    offsets = np.indices((2 * reach + 1).tolist()).reshape(3, -1).T - reach
    voxels = (np.rint(lps_to_index(geometry, centres)).astype(int)[:, None] + offsets).reshape(-1, 3)
    voxels = voxels[((voxels >= 0) & (voxels < geometry.size)).all(axis=1)]
    flat = np.sort(np.ravel_multi_index(tuple(voxels.T), geometry.size))
    return np.stack(np.unravel_index(flat[np.diff(flat, prepend=-1) > 0], geometry.size), axis=1)


def check_same_grid(ribs: RibSet, geometry: Geometry) -> None:
    """Refuse an image other than the one that a result was made from.

    The axes may be stored in any order, so the images' corners are compared. A result that states no geometry
    must at least lie inside the image.
    """
    if ribs.geometry is None:
        points = np.vstack([rib.points[::10] for rib in ribs] or [np.array(geometry.origin)])
        indices = lps_to_index(geometry, points) if ribs.modality == "CT" else points
        inside = ((indices > -1) & (indices < geometry.size[: indices.shape[1]])).all(axis=1)
        matches = bool(inside.mean() > 0.95)
    elif ribs.modality == "CXR":
        matches = tuple(ribs.geometry.size) == tuple(geometry.size)
    else:
        apart = np.linalg.norm(_corners(ribs.geometry)[:, None] - _corners(geometry), axis=-1)
        matches = bool(apart.min(axis=1).max() < _SAME_PLACE_MM and sorted(ribs.geometry.size) == sorted(geometry.size))
    if not matches:
        raise InputError(
            "This image is not the one that the result was made from, since its size or position differs; "
            "give that image, read with the same options."
        )


def geometry_of(image: sitk.Image) -> Geometry:
    return Geometry(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())


def _corners(geometry: Geometry) -> NDArray:
    return index_to_lps(geometry, np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(geometry.size) - 1))
