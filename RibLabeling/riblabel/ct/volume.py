"""A voxel grid whose axes are the patient's, and sampling on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

AIR_HU = -1000
SPACING_MM = 1.5
"""Of the grid that the network works on."""
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T


@dataclass(frozen=True)
class Volume:
    """Voxels indexed (z, y, x) along LPS; ``origin`` is the first voxel's centre as (x, y, z) mm."""

    array: NDArray
    origin: NDArray
    spacing_mm: float
    magnification: float = 1.0
    """This volume's millimetres to one of the patient's; above 1 for a child's scan that has been enlarged."""

    def lps_to_index(self, points: NDArray) -> NDArray:
        """(x, y, z) millimetres to fractional (z, y, x) indices."""
        return ((points - self.origin) / self.spacing_mm)[..., ::-1]

    def index_to_lps(self, indices: NDArray) -> NDArray:
        """(z, y, x) indices to (x, y, z) millimetres."""
        return np.asarray(indices)[..., ::-1] * self.spacing_mm + self.origin

    def room_mm(self, points: NDArray) -> NDArray:
        """How far inside the grid each point lies; negative outside it."""
        index = self.lps_to_index(points)
        return np.minimum(index + 0.5, np.array(self.array.shape) - 0.5 - index).min(axis=-1) * self.spacing_mm

    def nearest(self, points: NDArray, outside: float = 0) -> NDArray:
        """The value of the voxel that holds each point."""
        return self._at(np.floor(self.lps_to_index(points) + 0.5).astype(int), outside)

    def linear(self, points: NDArray, outside: float = 0) -> NDArray:
        """The trilinear value at each point. SciPy's takes no half-precision maps, and is slow to import."""
        indices = self.lps_to_index(points).reshape(-1, 3)
        low = np.floor(indices)
        values = self._at(low.astype(int) + _CORNERS[:, None], outside).reshape(2, 2, 2, -1)
        for share in (indices - low).T.astype(np.float32):
            values = values[0] + share * (values[1] - values[0])
        return values.reshape(points.shape[:-1])

    def _at(self, indices: NDArray, outside: float) -> NDArray:
        z, y, x = np.moveaxis(indices, -1, 0)
        depth, height, width = self.array.shape
        inside = (z >= 0) & (z < depth) & (y >= 0) & (y < height) & (x >= 0) & (x < width)
        return np.where(inside, self.array[z * inside, y * inside, x * inside].astype(np.float32), np.float32(outside))

    def box_around(self, points: NDArray, margin_mm: float) -> tuple[slice, ...]:
        """The part of the array that holds the points and a margin; empty if they lie outside."""
        indices = self.lps_to_index(points).reshape(-1, 3)
        margin = margin_mm / self.spacing_mm
        low = np.clip(np.ceil(indices.min(axis=0) - margin), 0, self.array.shape)
        high = np.clip(np.floor(indices.max(axis=0) + margin) + 1, low, self.array.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))

    def positions(self, box: tuple[slice, ...]) -> NDArray:
        """The centre of each voxel of ``array[box]``, with (x, y, z) on a last axis."""
        return self.index_to_lps(np.moveaxis(np.mgrid[box], 0, -1))
