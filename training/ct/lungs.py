"""Changes to what lies against the ribs: lung without air, calcified pleura, and air in the chest wall."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from riblabel import curves
from riblabel.ct.tubes import tube_voxels
from training.ct.case import Case
from training.ct.simulate import smooth_noise

_AERATED_HU = -150
_DIRECTIONS = np.array([[0, 0, 1], [0, 0, 1], [0, 1, 0], [0, 1, -1]])
"""Where the lung is lost: the upper lobe collapses, and fluid gathers at the back and below."""


def filled_front_to_back(tissue: NDArray) -> NDArray:
    """A mask (z, y, x) with all that lies between its front and its back, which takes in the lungs."""
    return np.logical_or.accumulate(tissue, axis=1) & np.logical_or.accumulate(tissue[:, ::-1], axis=1)[:, ::-1]


def fill_lung(case: Case, rng: np.random.Generator) -> None:
    """Collapse, effusion or a removed lung, on one side or both."""
    if not case.lines:
        return
    points = np.vstack([line.points for line in case.lines])
    box, middle = case.hu.box_around(points, 0), (points.min(axis=0) + points.max(axis=0)) / 2
    hu = case.hu.array[box]
    tissue = hu > _AERATED_HU
    voxels = np.argwhere(filled_front_to_back(tissue) & ~tissue)
    offsets = case.hu.index_to_lps(voxels + np.array([axis.start for axis in box])) - middle
    direction = curves.unit(rng.choice(_DIRECTIONS) + rng.normal(0, 0.25, 3))
    lost = (offsets @ direction > rng.uniform(-120, 70)) & (offsets[:, 0] * rng.choice([-1, -1, 0, 1, 1]) >= 0)
    hu[tuple(voxels[lost].T)] = rng.uniform(0, 70)


def add_crescents(case: Case, rng: np.random.Generator) -> None:
    """Collapsed lung takes up contrast, and lies in fluid as crescents that follow the ribs' curve."""
    for line in case.some_lines(rng, rng.integers(3, 9)):
        course, radius = line.points[rng.integers(30, 70) :][: rng.integers(30, 120)], rng.uniform(3, 10)
        slant = np.linspace(-1, 1, len(course))[:, None] * rng.normal(0, (3, 3, 9))
        course = course - line.outwards(course) * (radius + rng.uniform(8, 30)) + slant
        voxels, distance, _ = tube_voxels(case.hu, course, radius + 9)
        gain = rng.uniform(40, 200) * np.clip((radius - distance) / 2, 0, 1) + rng.uniform(0, 200) * (distance < 1.6)
        case.hu.array[voxels] = np.maximum(case.hu.array[voxels], 15 + gain * rng.normal(1, 0.2, len(gain)))


def add_plaques(case: Case, rng: np.random.Generator) -> None:
    """Calcium or talc on the lung's surface, and shields on the skin, as dense as the ribs beside them."""
    for line in case.some_lines(rng, rng.integers(1, 5)):
        hu = case.hu.array[case.hu.box_around(line.points[rng.integers(40, len(line.points))], rng.uniform(20, 50))]
        if hu.size:
            air = hu < -400
            depth = ndimage.uniform_filter(air.astype(np.float32), 5)
            sheet = air & (depth < rng.uniform(0.7, 0.95)) & (smooth_noise(hu.shape, 8, rng) > rng.uniform(-0.4, 0.5))
            hu[sheet] = np.where(depth[sheet] > 0.55, rng.uniform(200, 1000), 60)


def add_emphysema(case: Case, rng: np.random.Generator) -> None:
    """Pockets of air among the muscles, as after a fracture or a drain."""
    if case.lines:
        line = case.lines[rng.integers(len(case.lines))]
        hu = case.hu.array[case.hu.box_around(line.points[rng.integers(len(line.points))], rng.uniform(40, 90))]
        share = np.clip(2 * (smooth_noise(hu.shape, 3, rng) - rng.uniform(0.3, 1.1)), 0, 1) * (np.abs(hu + 35) < 115)
        hu -= (share * 800).astype(np.int16)
