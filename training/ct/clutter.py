"""Dense things that are no ribs: arms, table, wires, contrast and metal."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from riblabel import curves
from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import AIR_HU, Volume
from training.ct.case import Case


def add_table(case: Case, rng: np.random.Generator) -> None:
    """Curved shells in the air behind the patient or, for prone and side positions, elsewhere."""
    hu = case.hu.array
    body = np.argwhere((hu[::8] > -300).mean(axis=0) > 0.3)
    if not len(body):
        return
    angle = rng.choice([0, np.pi, np.pi / 2, -np.pi / 2], p=[0.7, 0.1, 0.1, 0.1]) + rng.normal(0, 0.05)
    down, across = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
    grid = np.moveaxis(np.indices(hu.shape[1:]), 0, -1) - body.mean(axis=0)
    depth = grid @ down - np.percentile((body - body.mean(axis=0)) @ down, 99.5)
    table = np.zeros(hu.shape[1:], np.float32)
    for offset in np.cumsum(rng.uniform(1, 14, rng.integers(1, 4))):
        surface = depth - offset + (grid @ across) ** 2 / rng.uniform(250, 900)
        table += rng.uniform(500, 1900) * np.exp(-((surface / rng.uniform(0.6, 2)) ** 2))
    rows, columns = np.nonzero(table > 20)
    near = hu[:, rows, columns]
    outside = (near < -950) & ((hu[::8, rows, columns] > -300).mean(axis=0) < 0.3)
    hu[:, rows, columns] = near + outside * table[rows, columns]


def add_arms(case: Case, rng: np.random.Generator) -> None:
    """Arms that lie beside or across the body, in what was air."""
    if not case.lines:
        return
    points = np.vstack([line.points for line in case.lines])
    middle, half = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) / 2
    for side in (1, -1):
        route = np.array([[half[0] + 35, 10, 170], [half[0] + 55, 15, -30], [half[0] + 35, -rng.uniform(0, 150), -230]])
        knots = middle + route * [side, 1, 1] + rng.normal(0, 8, route.shape)
        flesh, bone = rng.uniform(28, 42), rng.uniform(5, 11)
        tissue, marrow, cortex = rng.uniform(-40, 50), rng.uniform(-50, 250), rng.uniform(600, 1500)
        rows, columns = np.mgrid[: case.hu.array.shape[1], : case.hu.array.shape[2]]
        z, y, x = case.hu.lps_to_index(knots)[::-1].T
        for index in range(max(int(z[0]), 0), min(int(z[-1]), len(case.hu.array))):
            row, column = np.interp(index, z, y), np.interp(index, z, x)
            box = np.s_[
                max(int(row) - 30, 0) : max(int(row) + 30, 0), max(int(column) - 30, 0) : max(int(column) + 30, 0)
            ]
            radius = np.hypot(rows[box] - row, columns[box] - column) * case.hu.spacing_mm
            stops = [bone / 2, bone / 2 + 1.5, bone, bone + 1.5, flesh, flesh + 1.5]
            arm = np.interp(radius, stops, [marrow, cortex, cortex, tissue, tissue, AIR_HU])
            there = case.hu.array[index][box]
            there[...] = np.where(there < -950, np.maximum(there, arm), there)


def add_wires(case: Case, rng: np.random.Generator) -> None:
    """Leads, drains and catheters: wandering, or lying beside a rib as a chest drain or underwire does."""
    for line in [case.lines[index] for index in rng.permutation(len(case.lines))[: rng.integers(1, 5)]]:
        if rng.random() < 0.5:
            heading = curves.unit(rng.normal(size=3))
            knots = line.points[rng.integers(len(line.points))] + rng.normal(0, 25, 3)
            knots = knots + np.cumsum(45 * curves.unit(heading + rng.normal(0, 0.6, (6, 3))), axis=0) - 120 * heading
        else:
            knots = curves.points_at(line.points, np.linspace(0.3, 1, 5) * len(line.points))
            inwards = curves.unit((line.points[0] + np.array([0, -50, 0]) - knots) * [1, 1, 0])
            knots = knots + inwards * rng.choice([14, -22, -35]) + rng.normal(0, 4, knots.shape)
            knots[:, 2] += np.linspace(-1, 1, 5) * rng.normal(0, 35)
        _paint(case.hu, knots, rng.uniform(1.3, 3.5), rng.uniform(400, 3000))


def add_contrast(case: Case, rng: np.random.Generator) -> None:
    """Undiluted contrast in the vein that crosses the first rib's front, with its streaks."""
    first = [line for line in case.lines if line.name == 1 and len(line.points) > 70]
    if first:
        line = first[rng.integers(len(first))]
        out = 1 if line.side == "left" else -1
        route = np.array([[90, 25, 0], [40, 8, 2], [8, -2, 13], [-22, 4, 8], [-30, 12, -30], [-30, 18, -70]])
        knots = line.points[-15] + route * [out, 1, 1] + rng.normal(0, 3, route.shape)
        _paint(case.hu, knots, rng.uniform(3.5, 8), rng.uniform(500, 2800))
        _streak(case.hu, knots[2], 12, rng.uniform(60, 300), rng)


def add_metal(case: Case, rng: np.random.Generator) -> None:
    """A device in the chest wall, or a rod along the spine."""
    if not case.lines:
        return
    line = case.lines[rng.integers(len(case.lines))]
    if rng.random() < 0.5:
        centre = line.points[rng.integers(len(line.points))]
        centre = centre + curves.unit((centre - line.points[0]) * [1, 1, 0] + 1e-3) * 20
        _paint(case.hu, centre + rng.normal(0, 7, (3, 3)), rng.uniform(4, 11), 3000)
        _streak(case.hu, centre, rng.uniform(6, 20), rng.uniform(200, 700), rng)
    else:
        centre = line.points[0] + np.array([0, 36, 0])
        _paint(case.hu, centre + np.linspace(-70, 70, 4)[:, None] * [0, 0, 1], 4, 3000)
        _paint(case.hu, centre + np.linspace(0, -55, 4)[:, None] * [0, 1, 0], 3.5, 3000)
        _streak(case.hu, centre, rng.uniform(5, 40), rng.uniform(150, 500), rng)


def add_plates(case: Case, rng: np.random.Generator) -> None:
    """Metal strips that fix broken ribs from outside."""
    for line in case.some_lines(rng, rng.integers(1, 4), longer_than_mm=180):
        knots = line.points[rng.integers(60, len(line.points) - 100) :][: rng.integers(60, 100) : 15]
        _paint(case.hu, knots + 5.5 * line.outwards(knots), rng.uniform(2, 3.2), 3000)


def _paint(hu: Volume, knots: NDArray, radius_mm: float, value_hu: float) -> None:
    path = CubicSpline(np.arange(len(knots)), knots)(np.linspace(0, len(knots) - 1, 60))
    voxels, distance, _ = tube_voxels(hu, path, radius_mm + 0.75)
    share = np.clip((radius_mm + 0.75 - distance) / 1.5, 0, 1)
    hu.array[voxels] = (1 - share) * hu.array[voxels] + share * value_hu


def _streak(hu: Volume, centre: NDArray, half_height_mm: float, strength_hu: float, rng: np.random.Generator) -> None:
    z, y, x = hu.lps_to_index(centre)
    rows, columns = np.indices(hu.array.shape[1:])
    angle, radius = np.arctan2(rows - y, columns - x), np.hypot(rows - y, columns - x)
    rays = sum(np.cos(2 * order * angle + rng.uniform(0, 7)) for order in rng.integers(1, 25, 6)) / 2
    reach = half_height_mm / hu.spacing_mm
    slab = hu.array[max(int(z - reach), 0) : max(int(z + reach), 0)]
    slab += (strength_hu * rays / (1 + radius / 25)).astype(np.int16)
