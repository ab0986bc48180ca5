"""The part of the rib probability that no traced rib accounts for yet."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.tracing_settings import TRACING
from riblabel.ct.volume import Volume

_FAINT = 0.05


class Response:
    def __init__(self, rib: Volume, threshold: float = TRACING.threshold) -> None:
        self.threshold, self.spacing_mm = threshold, rib.spacing_mm
        # With a border of zeros, no step or sphere needs a bounds check.
        border = int(2 * (TRACING.sphere_radius_mm + TRACING.max_step_mm) / rib.spacing_mm)
        shape = np.array(rib.array.shape) + 2 * border
        self._grid = Volume(np.zeros(shape, np.float16), rib.origin - border * rib.spacing_mm, rib.spacing_mm)
        self._values = self._grid.array.ravel()
        self._strides = np.array([1, shape[2], shape[1] * shape[2]])

        # Positive floats are ordered as their bits are, and integers compare far quicker than half floats.
        faint = np.flatnonzero(
            rib.array.astype(np.float16, copy=False).view(np.int16) > np.float16(_FAINT).view(np.int16)
        )
        positions = rib.index_to_lps(np.stack(np.unravel_index(faint, rib.array.shape), axis=1))
        flat = self._flat(positions)
        self._values[flat] = rib.array.ravel()[faint]
        strong = self._values[flat] > threshold
        self._strong_flat, self._strong_positions = flat[strong], positions[strong]
        self._claimed = False
        self._sphere = self._ball(TRACING.sphere_radius_mm + rib.spacing_mm / 2)
        self._claim = self._ball(TRACING.claim_radius_mm)[1]

    def at(self, points: NDArray) -> NDArray:
        return self._values[self._flat(points)]

    def strong_voxels(self) -> NDArray:
        """The LPS position of each voxel above the threshold, sorted by z."""
        if self._claimed:
            left = np.flatnonzero(self._values.view(np.int16)[self._strong_flat])
            self._strong_flat, self._strong_positions = (
                self._strong_flat[left],
                self._strong_positions.take(left, axis=0),
            )
            self._claimed = False
        return self._strong_positions

    def sphere(self, centre: NDArray) -> tuple[NDArray, NDArray]:
        """The responding voxels in the paper's sphere: offsets from its centre in mm, and probabilities."""
        voxel = np.rint((centre - self._grid.origin) / self.spacing_mm)
        weights = self._values[int(voxel @ self._strides) + self._sphere[1]]
        some = weights.nonzero()[0]
        offsets = self._sphere[0][some] + (voxel * self.spacing_mm + self._grid.origin - centre)
        return offsets, weights[some].astype(float) * ((offsets * offsets).sum(axis=1) <= TRACING.sphere_radius_mm**2)

    def claim(self, line: NDArray) -> None:
        points = curves.resample(line, 2.0) if len(line) > 1 else line
        points = np.vstack([points, line[-1]])
        points = points[self._grid.room_mm(points) > TRACING.claim_radius_mm + self.spacing_mm]
        self._values[self._flat(points)[:, None] + self._claim] = 0
        self._claimed = True

    def _flat(self, points: NDArray) -> NDArray:
        return np.rint((points - self._grid.origin) / self.spacing_mm).astype(int) @ self._strides

    def _ball(self, radius_mm: float) -> tuple[NDArray, NDArray]:
        reach = int(radius_mm / self.spacing_mm)
        steps = np.indices((2 * reach + 1,) * 3).reshape(3, -1).T - reach
        steps = steps[np.linalg.norm(steps, axis=1) * self.spacing_mm <= radius_mm]
        return steps * self.spacing_mm, steps @ self._strides
