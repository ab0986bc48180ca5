"""Where the scan ends."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.volume import AIR_HU, Volume

RIM_MM = 1.8
"""Where a rib's middle leaves the scan, the middle of what is left of it lies this far inside."""

_EDGE_MM = 4.0
_MOST_RIM = 0.2
"""Of a line's length. A short rib that runs along the edge may well lie just inside it."""
_SURELY_RIM_MM = 1.0
"""In crops of the training scans, no rib's middle was in view where its line lay less deep."""
_NOTHING_HU = -970
"""Scanners fill what they did not reconstruct with air or less; lung is denser."""
_AHEAD_MM = np.array([[3.0], [5.0], [7.0], [9.0]])


def outside(hu: Volume, points: NDArray, margin_mm: float = 0.0) -> NDArray:
    """For each point: the scan shows nothing of the patient there, or ends within the margin."""
    return (hu.room_mm(points) < margin_mm) | (hu.nearest(points, AIR_HU) <= _NOTHING_HU)


def clear_of_rim(hu: Volume, points: NDArray) -> tuple[int, int]:
    """The range of a line without the ends that slide along the scan's edge, on the rim of a rib that has left it."""
    room = hu.room_mm(points)
    return _on_rim(room), len(points) - _on_rim(room[::-1])


def _on_rim(room_mm: NDArray) -> int:
    likely, sure = (int((room_mm.round(2) >= depth).argmax()) for depth in (RIM_MM, _SURELY_RIM_MM))
    return max(min(likely, int(_MOST_RIM * len(room_mm))), min(sure, len(room_mm) // 2 - 1))


def ends_at_edge(hu: Volume, points: NDArray) -> bool:
    """The line's last point is where the field of view cuts it. A rib's true end has soft tissue beyond it."""
    heading = curves.heading(points, 8)
    return bool(outside(hu, points[-1:], _EDGE_MM)[0] or outside(hu, points[-1] + _AHEAD_MM * heading).sum() >= 2)


def parted_by_edge(hu: Volume, inner: NDArray, outer: NDArray) -> bool:
    """One line leaves the field of view, and the other comes into it."""
    return ends_at_edge(hu, inner) and ends_at_edge(hu, outer[::-1])
