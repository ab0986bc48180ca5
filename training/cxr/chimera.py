"""A new chest from three CTs: the bones of one and the soft tissue of another, both bent towards the cage of a third.

A network soon knows a few patients by their lungs, and then recalls where their ribs lie without looking.
"""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.interpolate import RBFInterpolator
from torch.nn import functional

from riblabel import curves
from training.cxr.slabs import VOXEL_MM, Slabs

_LAST_RIB = 10
_ALONG = (0, 0.3, 0.65, 1, 1.5)
"""Where the landmarks lie, in lengths from a rib's head to its most lateral point."""
_FEWEST_LANDMARKS = 24
_SMOOTHING = 20.0
_GRID = (12, 20, 20)
_MARGIN = (0, 16, 0)


def chimera(bones: Slabs, flesh: Slabs, cage: Slabs, share: float) -> Slabs:
    """The cage goes this share of the way from that of ``bones`` to that of ``cage``.

    Scans with too few ribs in common give ``bones`` as it is.
    """
    marks = [_landmarks(slabs) for slabs in (bones, flesh, cage)]
    common = sorted(marks[0].keys() & marks[1].keys() & marks[2].keys())
    if len(common) < _FEWEST_LANDMARKS:
        return bones
    in_bones, in_flesh, in_cage = (np.array([own[key] for key in common]) for own in marks)
    new = in_bones + share * (in_cage - in_bones - (in_cage - in_bones).mean(axis=0))
    to_bones, to_flesh = (
        RBFInterpolator(new, old, kernel="linear", degree=1, smoothing=_SMOOTHING) for old in (in_bones, in_flesh)
    )
    shape = tuple(np.max([slabs.layers[:, 0].shape for slabs in (bones, cage)], axis=0) + _MARGIN)
    layers = [_bent(flesh.layers[:, :1], to_flesh, shape), _bent(bones.layers[:, 1:], to_bones, shape)]
    lines = {label: curves.resample(_inverse(to_bones, line)) for label, line in bones.lines.items()}
    return Slabs(np.concatenate(layers, axis=1), lines)


def _landmarks(slabs: Slabs) -> dict[tuple[str, float], NDArray]:
    marks: dict[tuple[str, float], NDArray] = {}
    for label, line in slabs.lines.items():
        lateral = int(np.abs(line[:, 0] - line[0, 0]).argmax())
        if int(label[1:]) <= _LAST_RIB and lateral < 0.9 * len(line):
            marks |= {(label, at): line[int(at * lateral)] for at in _ALONG if at * lateral < len(line)}
    return marks


def _bent(layers: NDArray, to_source: RBFInterpolator, shape: tuple[int, ...]) -> NDArray:
    """Layers as in ``Slabs``, on a grid of this shape. Beyond their edges they go on as they end."""

    def reach_mm(voxels: tuple[int, ...]) -> NDArray:
        return (np.array(voxels) - 1) / 2 * VOXEL_MM

    axes = [np.linspace(-reach, reach, count) for reach, count in zip(reach_mm(shape), _GRID, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    coarse = torch.from_numpy(to_source(points) / reach_mm(layers[:, 0].shape)[::-1]).float().T.reshape(1, 3, *_GRID)
    grid = functional.interpolate(coarse, shape, mode="trilinear", align_corners=True).permute(0, 2, 3, 4, 1)
    source = torch.from_numpy(layers).float().transpose(0, 1)[None]
    return functional.grid_sample(source, grid, "bilinear", "border", True)[0].transpose(0, 1).round().byte().numpy()


def _inverse(bend: RBFInterpolator, points: NDArray) -> NDArray:
    moved = points
    for _ in range(12):
        moved = moved + 0.8 * (points - bend(moved))
    return moved
