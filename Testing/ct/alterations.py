"""Altered copies of a scan, each with the ribs that it should give: (Volume, RibSet) in and out."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from riblabel.ct.volume import Volume
from riblabel.ribs import opposite_label
from training.ct import pathology, scanner
from training.ct.case import Case
from training.ct.warp import Warp, warped

IN_VIEW_MM = 20
"""A rib counts as in view if the scan holds this much of it."""


def mirrored(hu, ribs):
    twice_middle = 2 * hu.origin[0] + (hu.array.shape[2] - 1) * hu.spacing_mm
    swapped = [
        replace(rib, label=opposite_label(rib.label), points=rib.points * [-1, 1, 1] + [twice_middle, 0, 0])
        for rib in ribs
    ]
    return replace(hu, array=hu.array[:, :, ::-1].copy()), replace(ribs, ribs=tuple(swapped))


def cropped(hu, ribs, low, high):
    """The part between two fractions of the scan's height, from below."""
    first, last = (round(share * len(hu.array)) for share in (low, high))
    part = Volume(hu.array[first:last].copy(), hu.index_to_lps(np.array([first, 0, 0])), hu.spacing_mm)
    inside = [(rib, np.flatnonzero(part.room_mm(rib.points) > 0)) for rib in ribs]
    kept = [replace(rib, points=rib.points[at[0] : at[-1] + 1]) for rib, at in inside if len(at) > 1]
    return part, replace(ribs, ribs=tuple(kept))


def upper_half(hu, ribs):
    return cropped(hu, ribs, 0.5, 1)


def lower_half(hu, ribs):
    return cropped(hu, ribs, 0, 0.5)


def slab(hu, ribs):
    """80 mm about the middle rib head."""
    middle = hu.lps_to_index(np.median([rib.points[0] for rib in ribs if rib.head_in_view], axis=0))[0]
    low, high = np.clip((middle + np.array([-40, 40]) / hu.spacing_mm) / len(hu.array), 0, 1)
    return cropped(hu, ribs, low, high)


def erased(hu, stretches):
    """Soft tissue in place of each (rib, from mm, to mm)."""
    hu = replace(hu, array=hu.array.copy())
    for rib, start, end in stretches:
        pathology.erase(hu, rib.points, start, end)
    return hu


def with_gaps(hu, ribs, gap_mm=16):
    long = [rib for rib in ribs if rib.length > 150]
    chosen = [(long[int(share * len(long))], share) for share in (0.25, 0.5, 0.75)]
    return erased(hu, [(rib, int(s * rib.length), int(s * rib.length) + gap_mm) for rib, s in chosen]), ribs


def with_stumps(hu, ribs, length_mm=26):
    case, rng = Case.of(hu, ribs).copy(), np.random.default_rng(0)
    for line in case.lines:
        if line.name == 12:
            pathology.shorten(case, line, length_mm)
            pathology.taper(case.hu, line, rng)
    stumps = (replace(rib, points=line.points) for rib, line in zip(ribs, case.lines, strict=True))
    return case.hu, replace(ribs, ribs=tuple(stumps))


def rotated(hu, ribs, degrees=(6, -8, 12)):
    centre = hu.index_to_lps((np.array(hu.array.shape) - 1) / 2)
    warp = Warp(centre, Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), np.zeros_like)
    turned = warped(Case(hu, []), warp, np.array(hu.array.shape[::-1]) * hu.spacing_mm + 60, np.zeros(3)).hu
    return turned, replace(ribs, ribs=tuple(replace(rib, points=warp.to_new(rib.points)) for rib in ribs))


def degraded(hu, ribs, bone_gain=0.6, noise_hu=60, slice_mm=5):
    voxels = scanner.thick_slices(scanner.scale_bone(hu.array.astype(np.float32), bone_gain), slice_mm / hu.spacing_mm)
    voxels = scanner.add_noise(voxels, noise_hu, np.random.default_rng(0))
    return replace(hu, array=voxels.clip(-1024, 3071).astype(np.int16)), ribs
