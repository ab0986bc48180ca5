"""The sixteen key points, and where each lies on its rib."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ribs import SIDES, RibSet, numbered_label

NUMBERS = range(2, 10)
LABELS = tuple(numbered_label(side, number) for side in SIDES for number in NUMBERS)
"""The order of heat maps and CRF nodes. Left ribs lie on the right of an image as conventionally shown."""
CONTROL_POINTS = 12
"""How many evenly spaced points stand for a posterior centerline."""
TYPICAL_WIDTH_MM = 295.0
"""An adult cage on the detector, between its most lateral points; the scale where no spacing is known."""

_FRACTION = {2: 0.3, 3: 0.4}
_LATERAL_TOLERANCE = 0.01


def keypoint_of(centerline: NDArray, number: int) -> NDArray:
    """The point halfway along a posterior centerline in x, or at 0.3 and 0.4 for ribs 2 and 3."""
    reach = np.maximum.accumulate(np.abs(centerline[:, 0] - centerline[0, 0]))
    return np.array([np.interp(_FRACTION.get(number, 0.5) * reach[-1], reach, axis) for axis in centerline.T])


def posterior_part(line: NDArray, outwards: float) -> NDArray:
    """A rib's course in the image, from the spine up to its most lateral point; ``outwards`` is the sign of x.

    The rib runs straight down there, so the part ends where it first comes within 1% of its full reach.
    """
    reach = (line[:, 0] - line[0, 0]) * outwards
    return line[: int(np.argmax(reach >= (1 - _LATERAL_TOLERANCE) * reach.max())) + 1]


def control_points(centerline: NDArray, count: int = CONTROL_POINTS) -> NDArray:
    return curves.points_at(centerline, np.linspace(0, curves.length(centerline), count))


def moved(ribs: RibSet, move: Callable[[NDArray], NDArray]) -> RibSet:
    """The ribs with every point and key point taken to another pixel grid."""
    return replace(
        ribs,
        ribs=tuple(
            replace(rib, points=move(rib.points), keypoint=None if rib.keypoint is None else move(rib.keypoint))
            for rib in ribs
        ),
    )
