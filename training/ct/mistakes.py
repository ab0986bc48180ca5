"""Where a trained model errs on a case. Most patches have little left to teach it; these have."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from riblabel.ct.field_of_view import RIM_MM, outside
from riblabel.ct.inference import predict
from riblabel.ct.model import Model
from riblabel.ct.response import Response
from training.ct.case import Case

MISTAKES = ("missed", "false")
_OFF_RIB_MM = 7.0


def mistakes(model: Model, case: Case) -> dict[str, NDArray]:
    """Voxel indices of the centerlines' points that it misses, and of its responses away from them."""
    rib = predict(model, case.hu).rib
    response = Response(rib)
    lines = np.vstack([np.zeros((0, 3)), *(line.points for line in case.lines)])
    seen = lines[~outside(case.hu, lines, RIM_MM)]
    found = response.strong_voxels()
    stray = np.isinf(KDTree(lines).query(found, distance_upper_bound=_OFF_RIB_MM)[0])
    places = seen[response.at(seen) < response.threshold], found[stray]
    return {name: rib.lps_to_index(points) for name, points in zip(MISTAKES, places, strict=True)}
