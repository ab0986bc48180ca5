"""Twist-free frames along a rib."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ribs import Rib

_SMOOTHING_MM = 5.0
_BEYOND_THE_END_MM = 8.0


@dataclass(frozen=True)
class Frames:
    """Points along a rib and two unit vectors across it at each, all of shape (points, 3) in LPS."""

    centres: NDArray
    up: NDArray
    outward: NDArray


def frames_along(rib: Rib, step_mm: float) -> Frames:
    """Frames that never turn about the rib, set so that ``up`` points to the head as nearly as it can.

    They run a little beyond the rib's end, to show where bone meets cartilage.
    """
    centres = curves.resample(rib.points, step_mm)
    tangents = curves.tangents(curves.smooth(centres, _SMOOTHING_MM / step_mm))
    beyond = np.arange(step_mm, _BEYOND_THE_END_MM, step_mm)[:, None]
    centres = np.vstack([centres, centres[-1] + beyond * tangents[-1]])
    tangents = np.pad(tangents, ((0, len(beyond)), (0, 0)), mode="edge")
    first = _carried_along(tangents)
    second = np.cross(tangents, first)
    angle = np.arctan2(second[:, 2].sum(), first[:, 2].sum())
    up = np.cos(angle) * first + np.sin(angle) * second
    return Frames(centres, up, np.cross(up, tangents) * (1 if rib.side == "left" else -1))


def _carried_along(tangents: NDArray) -> NDArray:
    """A normal moved from each tangent to the next by the least rotation."""
    normal = curves.unit(np.cross(tangents[0], np.eye(3)[np.abs(tangents[0]).argmin()]))
    halfway = curves.unit(tangents[:-1] + tangents[1:])
    normals = [normal]
    for between in halfway:
        normal = normal - 2 * (normal @ between) * between
        normals.append(normal)
    return np.array(normals)
