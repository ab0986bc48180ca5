"""The maps that a faultless network would give, so that the tracing steps can be tested without one."""

from dataclasses import replace

import numpy as np

from riblabel import curves
from riblabel.ct import classes
from riblabel.ct.maps import Maps
from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import Volume


def arc(radius=80.0, degrees=(0, 150), z=0.0, centre=(0.0, 0.0)):
    """Part of a horizontal circle, from the back round to the left."""
    angles = np.radians(np.linspace(*degrees, 200))
    return curves.resample(np.c_[centre[0] + radius * np.sin(angles), centre[1] + radius * np.cos(angles), [z] * 200])


def grid_around(lines, margin_mm=25):
    points = np.vstack(lines)
    shape = ((np.ptp(points, axis=0) + 2 * margin_mm) / 1.5).astype(int)[::-1]
    return Volume(np.zeros(shape, np.float32), points.min(axis=0) - margin_mm + 0.3, 1.5)


def tubes(lines, grid=None):
    grid = grid or grid_around(lines)
    probability = np.zeros(grid.array.shape, np.float32)
    for line in lines:
        voxels, distance, _ = tube_voxels(grid, line, 4.0)
        probability[voxels] = np.maximum(probability[voxels], np.clip((3.75 - distance) / 1.5, 0, 1))
    return replace(grid, array=probability)


def ideal_maps(ribs, grid, tell_ends=True):
    """Without `tell_ends`, every rib is of the intermediate class and no rib is named."""
    coarse = Volume(np.zeros((*np.array(grid.array.shape) // 4 + 1, classes.COARSE_CHANNELS)), grid.origin, 6.0)
    for rib in ribs:
        voxels, _, along = tube_voxels(replace(coarse, array=coarse.array[..., 0]), rib.points, 7.0)
        values = np.zeros((len(along), classes.COARSE_CHANNELS))
        values[:, classes.OUTWARDS] = curves.tangents(rib.points)[along.astype(int)]
        values[:, classes.IS_LEFT] = 5 if rib.side == "left" else -5
        values[:, classes.IS_HEAD] = np.where(rib.head_in_view & (along < 12), 5, -5)
        values[:, rib.number or classes.CERVICAL] = 3 * tell_ends
        coarse.array[voxels] = values

    def of(wanted):
        return tubes([rib.points for rib in ribs if wanted(rib.number)], grid)

    return Maps(
        of(lambda n: True), of(lambda n: tell_ends and n == 1), of(lambda n: tell_ends and n in (12, 13)), coarse
    )
