"""The posterior centerline through each key point, and how sure the network is of its number."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from riblabel.cxr.landmarks import CONTROL_POINTS, LABELS, NUMBERS
from riblabel.cxr.look import Look

_VOTERS = CONTROL_POINTS - 2
"""The control points that are asked; further out the ribs overlap."""
_ROUNDS = 2
_SAME_RIB_MM = 5.0
_THROUGH_SEED_MM = 3.0
_OTHER_NUMBER = 0.05
_BESIDE_MM = np.array([[0, 0], [-9, 0], [9, 0], [-16, 4], [16, 4]])
_RIBS = np.arange(len(LABELS))
_OWN = np.tile(NUMBERS, 2)
_NEARNESS = np.exp(-0.5 * (np.subtract.outer(np.arange(_VOTERS), np.arange(CONTROL_POINTS)) / 1.5) ** 2) + 0.02


@dataclass(frozen=True)
class Courses:
    controls: NDArray
    """(rib, control point, 2)"""
    certainty: NDArray
    """The probability of each rib's number, as a mean along it."""
    rival: NDArray
    """The likeliest of the other numbers, by the same mean."""


def trace_courses(look: Look, seeds: NDArray, mm_per_pixel: float) -> Courses:
    """The rib beneath each key point's seed. A dragged point finds its rib too, whatever the network numbers it.

    Every point along a first guess states the whole course. It counts most close to itself, and only as far
    as its course passes the place where the first guess does.
    """
    controls = _first_guess(look, seeds, mm_per_pixel)
    beside_seed = np.linalg.norm(controls - seeds[:, None], axis=-1).argmin(axis=1)
    anchors = controls[_RIBS, beside_seed]
    for _ in range(_ROUNDS):
        voters = controls[:, :_VOTERS]
        numbers, courses = look.ribs_at(voters)
        miss_mm = np.linalg.norm(courses[_RIBS, :, beside_seed] - anchors[:, None], axis=-1) * mm_per_pixel
        shown = look.frame.shows(voters) + 1e-3
        weights = (shown * _say(numbers, miss_mm, _SAME_RIB_MM))[..., None] * _NEARNESS
        controls = (weights[..., None] * courses).sum(axis=1) / weights.sum(axis=1)[..., None]
    # Ribs 2 and 3 overlap for part of their way, and a point there belongs to both: their surer halves count.
    along = numbers[_RIBS, :, _OWN - 1]
    clear = shown * (along >= np.median(along, axis=1, keepdims=True) * (_OWN[:, None] <= 3))
    means = (numbers * clear[..., None]).sum(axis=1) / clear.sum(axis=1, keepdims=True)
    others = np.where(np.arange(1, means.shape[1] + 1) == _OWN[:, None], -1, means)
    return Courses(controls, means[_RIBS, _OWN - 1], others.argmax(axis=1) + 1)


def _first_guess(look: Look, seeds: NDArray, mm_per_pixel: float) -> NDArray:
    """The first rib crosses the key points of the next two, so points on either side of a seed are asked as well."""
    numbers, courses = look.ribs_at(seeds[:, None] + _BESIDE_MM / mm_per_pixel)
    dense = np.linspace(courses[:, :, :-1], courses[:, :, 1:], 6)
    miss_mm = np.linalg.norm(dense - seeds[:, None, None], axis=-1).min(axis=(0, 3)) * mm_per_pixel
    return courses[_RIBS, _say(numbers, miss_mm, _THROUGH_SEED_MM).argmax(axis=1)]


def _say(numbers: NDArray, miss_mm: NDArray, sigma_mm: float) -> NDArray:
    """How much each statement (rib, point) counts: where ribs cross, that of the rib with the wanted number most."""
    wanted = numbers[_RIBS, :, _OWN - 1]
    return (wanted + _OTHER_NUMBER) * (np.exp(-0.5 * (miss_mm / sigma_mm) ** 2) + 1e-4)
