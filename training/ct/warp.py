"""Moving and deforming a whole case, its centerlines with it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from torch.nn import functional

from riblabel import curves
from riblabel.ct.volume import AIR_HU, Volume
from training.ct.case import Case

_LATTICE_VOXELS = 8
_WAVES = np.repeat([(70, 3.0), (32, 1.8)], 4, axis=0)
"""Their size and height in mm: the long ones bend the chest, and the short ones single ribs."""


@dataclass(frozen=True)
class Warp:
    """Maps a point p of the new case to ``centre + matrix @ (p + bend(p))`` in the old one."""

    centre: NDArray
    matrix: NDArray
    bend: Callable[[NDArray], NDArray]

    def to_old(self, points: NDArray) -> NDArray:
        return self.centre + (points + self.bend(points)) @ self.matrix.T

    def to_new(self, points: NDArray) -> NDArray:
        straight = (points - self.centre) @ np.linalg.inv(self.matrix).T
        new = straight
        for _ in range(12):
            new = straight - self.bend(new)
        return new


def random_warp(
    case: Case, rng: np.random.Generator, degrees: float, scale: float, mirror: bool, deform: bool, scoliosis: bool
) -> Warp:
    centre = case.hu.index_to_lps((np.array(case.hu.array.shape) - 1) / 2)
    turn = Rotation.from_euler("xyz", rng.normal(0, degrees / 2, 3) * [0.8, 0.8, 1.4], degrees=True).as_matrix()
    stretch = scale * np.exp(rng.normal(0, 0.07 * deform, 3)) * [-1 if mirror else 1, 1, 1]
    size_mm, height_mm = _WAVES.T[..., None]
    waves, phases = rng.normal(0, 1 / size_mm, (len(_WAVES), 3)), rng.uniform(0, 7, len(_WAVES) + 1)
    amplitudes = rng.normal(0, height_mm * deform, waves.shape)
    sway, twist, period = scoliosis * rng.uniform(10, 30), scoliosis * rng.uniform(0, 0.25), rng.uniform(50, 90)

    def bend(points: NDArray) -> NDArray:
        shift = np.sin(points @ waves.T + phases[:-1]) @ amplitudes
        x, y, z = np.moveaxis(points, -1, 0)
        phase = z / period + phases[-1]
        # Each level of a scoliotic spine moves sideways, turns, and tilts with the curve.
        tilt = -0.6 * sway / period * np.cos(phase) * 120 * np.tanh(x / 120)
        return shift + np.stack([(sway - twist * y) * np.sin(phase), twist * x * np.sin(phase), tilt], axis=-1)

    return Warp(centre, turn / stretch, bend)


def warped(case: Case, warp: Warp, size_mm: NDArray, middle: NDArray) -> Case:
    """The box of this size (x, y, z) about ``middle`` in the warped case."""
    old, spacing = case.hu, case.hu.spacing_mm
    knots = np.maximum(np.ceil(size_mm[::-1] / spacing / _LATTICE_VOXELS), 2).astype(int) + 1
    shape = (knots - 1) * _LATTICE_VOXELS + 1
    new = Volume(np.empty(shape, np.int16), middle - (shape[::-1] - 1) * spacing / 2, spacing)
    lattice = new.index_to_lps(np.moveaxis(np.indices(knots), 0, -1) * _LATTICE_VOXELS)
    unit_cube = 2 * old.lps_to_index(warp.to_old(lattice)) / (np.array(old.array.shape) - 1) - 1
    coarse = torch.from_numpy(unit_cube[..., ::-1].astype(np.float32)).permute(0, 3, 1, 2)
    planes = functional.interpolate(coarse, tuple(shape[1:]), mode="bilinear", align_corners=True)
    planes = planes.permute(0, 2, 3, 1).contiguous()
    source = torch.from_numpy(old.array).float().sub_(AIR_HU)[None, None]
    for z in range(shape[0]):
        knot = min(z // _LATTICE_VOXELS, knots[0] - 2)
        grid = torch.lerp(planes[knot], planes[knot + 1], float(z / _LATTICE_VOXELS - knot))
        new.array[z] = functional.grid_sample(source, grid[None, None], align_corners=True)[0, 0, 0].numpy() + AIR_HU

    mirrored = np.linalg.det(warp.matrix) < 0
    lines = [
        replace(line, side="left" if (line.side == "left") != mirrored else "right", points=_moved(line.points, warp))
        for line in case.lines
    ]
    return Case(new, lines, np.column_stack([warp.to_new(case.doubtful[:, :3]), case.doubtful[:, 3]]))


def _moved(points: NDArray, warp: Warp) -> NDArray:
    return curves.resample(warp.to_new(np.vstack([points[:-1:2], points[-1]])))
