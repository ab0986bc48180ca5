"""A new chest from the ribs, other bones and soft tissue of different CTs, bent onto a cage that none of them has.

A network soon knows a few patients by their lungs or spine, and then recalls where their ribs lie without looking.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.interpolate import RBFInterpolator
from torch.nn import functional

from riblabel import curves
from training.cxr.slabs import RIB_SETS, VOXEL_MM, Slabs, set_of

type Cage = dict[tuple[str, float], NDArray]
"""Landmarks by a rib's label and the place along it."""
type Plan = tuple[Donors, Cage]

_LAST_RIB = 10
_ALONG = (0, 0.3, 0.65, 1, 1.5)
"""Where the landmarks lie, in lengths from a rib's head to its most lateral point."""
_FEWEST_LANDMARKS = 24
_BLENDED_CAGES = 4
_UNUSUAL = (0.8, 1.35)
"""How far a new cage lies from the mean, where a patient's lies at 1."""
_MIXED_RIBS = 0.6
_SNUG, _LOOSE = 8.0, 40.0
"""How much a bend is smoothed at the landmarks of the ribs that it carries, and at the others."""
_GRID = (14, 28, 24)
_MARGIN_MM = (25, 40, 35)


@dataclass(frozen=True)
class Donors:
    """The scan that gives each part."""

    ribs: Sequence[Slabs]
    """One for each set of ribs."""
    other_bone: Slabs
    flesh: Slabs


def random_plan(own: Slabs, scans: Sequence[Slabs], random: np.random.Generator) -> Plan | None:
    """For a chimera with some or all of the ribs of ``own``. None if the scans have too few ribs in common."""

    def anyone() -> Slabs:
        scan = scans[int(random.integers(len(scans)))]
        return scan.mirrored() if random.random() < 0.5 else scan

    mixed = random.random() < _MIXED_RIBS
    ribs = [anyone() if mixed and turn else own for turn in random.permutation(RIB_SETS)]
    donors = Donors(ribs, anyone() if mixed else own, scans[int(random.integers(len(scans)))])
    cages = [cage_of(scan) for scan in (own, *(anyone() for _ in range(_BLENDED_CAGES - 1)))]
    given = [cage_of(scan) for scan in (*ribs, donors.other_bone, donors.flesh)]
    if min(len(cage.keys() & cages[0].keys()) for cage in cages + given) < _FEWEST_LANDMARKS:
        return None
    lean = random.normal(size=len(cages))
    lean -= lean.mean()
    lean *= np.sqrt(random.uniform(*_UNUSUAL) ** 2 - 1 / len(cages)) / np.linalg.norm(lean)
    return donors, blended(cages, 1 / len(cages) + lean)


def cage_of(slabs: Slabs) -> Cage:
    marks: Cage = {}
    for label, line in slabs.lines.items():
        lateral = int(np.abs(line[:, 0] - line[0, 0]).argmax())
        if int(label[1:]) <= _LAST_RIB and lateral < 0.9 * len(line):
            marks |= {(label, at): line[int(at * lateral)] for at in _ALONG if at * lateral < len(line)}
    return marks


def blended(cages: Sequence[Cage], weights: NDArray) -> Cage:
    """Their weighted mean, with the landmarks and the middle of the first. The weights sum to 1 and may be negative."""
    first = np.array(list(cages[0].values()))
    mean = np.tensordot(weights, [_bend(cages[0], cage, dict.fromkeys(cage, 0.01))(first) for cage in cages], 1)
    return dict(zip(cages[0], mean + first.mean(axis=0) - mean.mean(axis=0), strict=True))


def chimera(donors: Donors, cage: Cage) -> Slabs:
    reach_mm = np.abs(list(cage.values())).max(axis=0)[::-1] + _MARGIN_MM
    shape = tuple(np.maximum(donors.flesh.layers[:, 0].shape, np.ceil(2 * reach_mm / VOXEL_MM).astype(int)))

    def bend_to(donor: Slabs, snug: Sequence[int] = ()) -> RBFInterpolator:
        return _bend(cage, cage_of(donor), {key: _SNUG if set_of(key[0]) in snug else _LOOSE for key in cage})

    ribs = np.zeros(shape, np.uint8)
    lines: dict[str, NDArray] = {}
    for index, donor in enumerate(donors.ribs):
        bend = bend_to(donor, [index])
        ribs = np.maximum(ribs, _bent(donor.rib_sets[index], bend, shape))
        own = {label: line for label, line in donor.lines.items() if set_of(label) == index}
        lines |= {label: curves.resample(_inverse(bend, line)) for label, line in own.items()}
    flesh = _bent(donors.flesh.layers[:, 0], bend_to(donors.flesh), shape)
    bone = _bent(donors.other_bone.layers[:, 2], bend_to(donors.other_bone, range(RIB_SETS)), shape)
    return Slabs(np.stack([flesh, ribs, bone], axis=1), lines)


def _bend(start: Cage, end: Cage, smoothing: dict[tuple[str, float], float]) -> RBFInterpolator:
    common = sorted(start.keys() & end.keys())
    here, there, slack = (np.array([table[key] for key in common]) for table in (start, end, smoothing))
    return RBFInterpolator(here, there, kernel="linear", degree=1, smoothing=slack)


def _bent(layer: NDArray, to_source: RBFInterpolator, shape: tuple[int, ...]) -> NDArray:
    """A layer as in ``Slabs``, on a grid of this shape. Beyond its edges it goes on as it ends."""

    def reach_mm(voxels: tuple[int, ...]) -> NDArray:
        return (np.array(voxels) - 1) / 2 * VOXEL_MM

    axes = [np.linspace(-reach, reach, count) for reach, count in zip(reach_mm(shape), _GRID, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij")[::-1], axis=-1).reshape(-1, 3)
    coarse = torch.from_numpy(to_source(points) / reach_mm(layer.shape)[::-1]).float().T.reshape(1, 3, *_GRID)
    grid = functional.interpolate(coarse, shape, mode="trilinear", align_corners=True).permute(0, 2, 3, 4, 1)
    source = torch.from_numpy(layer.astype(np.float32))[None, None]
    return functional.grid_sample(source, grid, "bilinear", "border", True)[0, 0].round().byte().numpy()


def _inverse(bend: RBFInterpolator, points: NDArray) -> NDArray:
    moved = points
    for _ in range(12):
        moved = moved + 0.8 * (points - bend(moved))
    return moved
