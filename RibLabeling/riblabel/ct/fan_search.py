"""Step 3, continued: finding the rib above or below a traced one."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.response import Response
from riblabel.ct.tracing_settings import TRACING


def fan_search(response: Response, rib: NDArray, previous: NDArray | None, upwards: bool) -> NDArray | None:
    """The nearest untraced voxel in a fan that moves outwards along ``rib``, opening away from ``previous``."""
    voxels = response.strong_voxels()
    stations = curves.resample(rib, TRACING.fan_step_mm)
    for apex, normal in zip(stations[1:], curves.tangents(stations)[1:], strict=True):
        opening = np.array([0.0, 0.0, 1.0 if upwards else -1.0])
        if previous is not None:
            opening = apex - previous[np.linalg.norm(previous - apex, axis=1).argmin()]
        opening = curves.unit(opening - (opening @ normal) * normal)
        low, high = np.searchsorted(voxels[:, 2], apex[2] + np.array([-1, 1]) * TRACING.fan_radius_mm)
        offsets = voxels[low:high] - apex
        offsets = offsets[np.abs(offsets @ normal) <= response.spacing_mm]
        distance = np.linalg.norm(offsets, axis=1)
        inside = (distance <= TRACING.fan_radius_mm) & (
            offsets @ opening >= distance * np.cos(np.radians(TRACING.fan_degrees))
        )
        if inside.any():
            return apex + offsets[inside][distance[inside].argmin()]
    return None
