"""The posterior centerline through each key point, and how sure the network is of its number."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from riblabel.cxr.landmarks import CONTROL_POINTS
from riblabel.cxr.look import Look

_VOTERS = CONTROL_POINTS - 2
"""The control points that are asked; further out the ribs overlap."""
_ROUNDS = 2
_SAME_RIB_MM = 5.0
_NEARNESS = np.exp(-0.5 * (np.subtract.outer(np.arange(_VOTERS), np.arange(CONTROL_POINTS)) / 1.5) ** 2) + 0.02


@dataclass(frozen=True)
class Courses:
    controls: NDArray
    """(rib, control point, 2)"""
    numbers: NDArray
    """(rib, 12): the probability of each number, as a mean along the rib."""


def trace_courses(look: Look, seeds: NDArray, mm_per_pixel: float) -> Courses:
    """The rib beneath each seed, whatever its number, so that a dragged point finds its rib too.

    Every point along a first guess states the whole course. It counts most close to itself, and only as far
    as its course passes the place where the seed's does.
    """
    controls = look.courses_at(seeds)
    ribs = np.arange(len(seeds))
    beside_seed = np.linalg.norm(controls - seeds[:, None], axis=-1).argmin(axis=1)
    anchors = controls[ribs, beside_seed]
    for _ in range(_ROUNDS):
        voters = controls[:, :_VOTERS]
        numbers, courses = look.ribs_at(voters)
        miss_mm = np.linalg.norm(courses[ribs, :, beside_seed] - anchors[:, None], axis=-1) * mm_per_pixel
        shown = look.frame.shows(voters) + 1e-3
        weights = (shown * (np.exp(-0.5 * (miss_mm / _SAME_RIB_MM) ** 2) + 1e-4))[..., None] * _NEARNESS
        controls = (weights[..., None] * courses).sum(axis=1) / weights.sum(axis=1)[..., None]
    return Courses(controls, (numbers * shown[..., None]).sum(axis=1) / shown.sum(axis=1, keepdims=True))
