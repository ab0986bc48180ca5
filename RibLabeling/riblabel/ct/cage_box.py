"""Step 1: a box with inclined faces round the rib cage."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.tracing_settings import TRACING


@dataclass(frozen=True)
class CageBox:
    bottom_mm: float
    top_mm: float
    faces: NDArray
    """Slope and intercept against z (rows) of the lowest x and y, then the highest x and y (columns)."""

    def section(self, z: float) -> tuple[NDArray, NDArray]:
        """The low and the high (x, y) corner at this height."""
        edges = self.faces[0] * z + self.faces[1]
        return edges[:2], edges[2:]


def cage_box(voxels: NDArray, spacing_mm: float) -> CageBox | None:
    """From the LPS positions of the rib voxels, sorted by z: faces fitted to the tallest stack of slice boxes."""
    if not len(voxels):
        return None
    heights, starts = np.unique(voxels[:, 2], return_index=True)
    low, high = np.minimum.reduceat(voxels[:, :2], starts), np.maximum.reduceat(voxels[:, :2], starts)
    valid = np.flatnonzero((high - low >= TRACING.smallest_box_mm).all(axis=1))
    stack = max(np.split(valid, np.flatnonzero(np.diff(heights[valid]) > 1.5 * spacing_mm) + 1), key=len)
    if len(stack) < 2:
        return None
    return CageBox(heights[stack[0]], heights[stack[-1]], np.polyfit(heights[stack], np.c_[low, high][stack], 1))
