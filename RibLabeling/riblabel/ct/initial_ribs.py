"""Step 2: a point on one left and one right rib."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.cage_box import CageBox
from riblabel.ct.response import Response
from riblabel.ct.tracing_settings import TRACING


def initial_points(response: Response, box: CageBox) -> list[NDArray]:
    """The strongest voxel in each of two sagittal windows, a quarter of the way in from the box's sides."""
    height = (box.bottom_mm + box.top_mm) / 2
    low, high = box.section(height)
    voxels = response.strong_voxels()
    half = [response.spacing_mm / 2 + 1e-6, TRACING.search_window_mm / 2, TRACING.search_window_mm / 2]
    points = []
    for share in (0.75, 0.25):
        # The windows stand on the box's back face, where the ribs cross them squarely.
        anchor = np.array([low[0] + share * (high[0] - low[0]), high[1], height])
        inside = voxels[(np.abs(voxels - anchor) <= half).all(axis=1)]
        if len(inside):
            points.append(inside[response.at(inside).argmax()])
    return points
