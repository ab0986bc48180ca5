"""Drawing the phantom's anatomy."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.centerline import spline
from riblabel.ct.classes import USUAL_LENGTH_MM
from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import AIR_HU, SPACING_MM, Volume
from riblabel.ribs import SIDES, Rib, RibSet, cervical_label, numbered_label

# For the cervical rib, then ribs 1 to 13, in mm. The rib heads lie at y = 0, and the first ones at z = 0.
_HALF_WIDTH = np.array([52, 62, 90, 108, 120, 128, 133, 136, 137, 136, 133, 128, 120, 112])
_DEPTH = np.array([50, 62, 92, 116, 132, 142, 148, 150, 148, 144, 140, 136, 130, 125])
_BACK = np.array([4, 9, 20, 29, 34, 37, 38, 39, 39, 39, 38, 36, 33, 30])
_VERTEBRA_HEIGHTS = np.array([16, 17, 19, 20, 21, 21, 22, 23, 24, 25, 27, 29, 31, 32, 33, 33])


def draw_chest(rng: np.random.Generator, pairs: int = 12, cervical: bool = False) -> tuple[Volume, RibSet]:
    scale = rng.uniform(0.86, 1.0) * rng.uniform(0.95, 1.05, 3)
    levels = (_VERTEBRA_HEIGHTS[0] - np.r_[0, np.cumsum(_VERTEBRA_HEIGHTS)[:-1]]) * scale[2]
    low, high = np.array([-165, -175, -365]) * scale, np.array([165, 72, 40]) * scale
    shape = ((high - low) / SPACING_MM).astype(int)[::-1]
    hu = Volume(np.full(shape, AIR_HU, np.int16), low + rng.uniform(0, SPACING_MM, 3), SPACING_MM)
    slope = rng.uniform(0.3, 0.42)
    rings = [_ring(number, levels[number], slope, scale) for number in range(14)]
    _draw_body(hu, rings, scale)
    for number, level in enumerate(levels):
        _draw_vertebra(hu, level, _VERTEBRA_HEIGHTS[number] * scale[2], lumbar=number > pairs)
    _draw_bone(hu, np.array([rings[1][-1] * [0, 1, 1], rings[5][-1] * [0, 1, 1]]), 7.0, [0, 0, 0])

    ribs = []
    for side, mirror in zip(SIDES, ([1, 1, 1], [-1, 1, 1]), strict=True):
        for number in range(0 if cervical else 1, pairs + 1):
            points = rings[number][: round(USUAL_LENGTH_MM[number] * scale.mean() * rng.uniform(0.96, 1.04))] * mirror
            _draw_bone(hu, points, rng.uniform(3.4, 4.0), [0, 0, 0.5 if number < 2 else rng.uniform(1, 2.5)])
            ribs.append(Rib(numbered_label(side, number) if number else cervical_label(side), points))
    hu.array[...] += rng.integers(-20, 21, shape, dtype=np.int16)
    return hu, RibSet("CT", tuple(ribs), anchor="user")


def _ring(number: int, level: float, slope: float, scale: NDArray) -> NDArray:
    """The left half of the chest wall at this rib, from its head to near the breastbone."""
    width, depth, back = _HALF_WIDTH[number], _DEPTH[number], _BACK[number]
    knots = [(19, 0), (19 + 0.17 * width, 0.7 * back), (0.62 * width, back), (0.9 * width, 0.45 * back - 0.1 * depth)]
    knots += [(width, -0.38 * depth), (0.84 * width, -0.76 * depth), (0.35 * width, -depth)]
    ring = spline(np.array(knots, dtype=float))
    along = np.arange(len(ring))
    drop = (slope + 0.04 * max(number - 8, 0)) * along**2 / (along + 30)
    return curves.resample(np.c_[ring * scale[:2], level - drop * scale[2]])


def _draw_body(hu: Volume, rings: list[NDArray], scale: NDArray) -> None:
    """Fat, muscle and lungs as an ellipse in each slice, fitted to the ribs."""
    plane = hu.positions((slice(0, 1), *(slice(0, n) for n in hu.array.shape[1:])))[0]
    x, y = np.abs(plane[..., 0]), plane[..., 1]
    sides = np.array([ring[ring[:, 0].argmax()] for ring in rings[:0:-1]])
    for index, axial in enumerate(hu.array):
        z = hu.origin[2] + index * hu.spacing_mm
        body = (x / (162 * scale[0])) ** 4 + ((y + 50 * scale[1]) / (118 * scale[1])) ** 4
        axial[body < 1] = -90
        axial[body < 0.85] = 45
        if sides[4, 2] < z < sides[-1, 2]:
            width, middle = np.interp(z, sides[:, 2], sides[:, 0]) - 9, np.interp(z, sides[:, 2], sides[:, 1])
            axial[(((x - 0.6 * width) / (0.4 * width)) ** 2 + ((y - middle) / (0.6 * width)) ** 2) < 1] = -820


def _draw_vertebra(hu: Volume, level: float, height: float, lumbar: bool) -> None:
    centre = np.array([0, -8, level - 0.4 * height])
    box = hu.box_around(centre, 20)
    offsets = np.abs(hu.positions(box) - centre)
    depth = np.minimum(14 - np.linalg.norm(offsets[..., :2], axis=-1), 0.4 * height - offsets[..., 2])
    hu.array[box] = np.where(depth > 1.5, 210, np.where(depth > 0, 480, hu.array[box]))
    for mirror in ([1, 1, 1], [-1, 1, 1]):
        process = [[11, 16, 0], [38, 20, 0]] if lumbar else [[11, 18, 0], [30, 36 * min(height / 24, 1), 0]]
        for part in ([[10, 6, 0], [10, 18, 0], [0, 26, -4], [0, 48, -14]], process):
            _draw_bone(hu, (np.array(part) + np.array([0, 0, centre[2] + 2])) * mirror, 3.2, [0, 0, 0])


def _draw_bone(hu: Volume, points: NDArray, radius_mm: float, half_height: list[float]) -> None:
    """Cortex round marrow; the cross-section is drawn out by the same offset to either side of the line."""
    lines = [points - half_height, points + half_height] if any(half_height) else [points]
    tubes = [tube_voxels(hu, line, radius_mm + 0.75)[:2] for line in lines]
    for voxels, distance in tubes:
        around = np.clip(hu.array[voxels], -100, 45)
        cortex = around + np.clip((radius_mm + 0.75 - distance) / 1.5, 0, 1) * (650 - around)
        hu.array[voxels] = np.maximum(hu.array[voxels], cortex)
    for voxels, distance in tubes:
        marrow = 650 - np.clip((radius_mm - 1.0 - distance) / 1.5, 0, 1) * 420
        hu.array[voxels] = np.minimum(hu.array[voxels], marrow)
