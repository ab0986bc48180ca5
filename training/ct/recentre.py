"""Moving a label to the middle of the bone, by the image alone, so that self-training cannot drift."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from riblabel import curves
from riblabel.ct.volume import AIR_HU, Volume
from riblabel.ribs import Rib

_SECTION_MM = np.moveaxis(np.mgrid[-11:12, -11:12], 0, -1).astype(float)
_RADIUS_MM = np.linalg.norm(_SECTION_MM, axis=-1)
_WITHIN_SECTION = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))
_WINDOW_SIGMA_MM = 5.5
_CORTEX_HU = (220, 520)
_BONE_RAMP = (0.3, 0.55)
"""As shares of the density of the rib's cortex."""
_ORGAN_MM = 11
"""What fills a square of this side is thicker than a rib."""
_ORGAN_HU = 260
_CONTRAST_HU = 1300
_NECK_MM = (25, 45)
"""The neck touches the vertebra, which would pull on it; the correction fades in along this stretch."""


def recentred(rib: Rib, hu: Volume) -> NDArray:
    """Points 1 mm apart, each moved to the centre of the rib's own bone in its cross-section."""
    points = rib.points
    if len(points) < 20:
        return points
    # The collarbone lies on the first rib and would draw it away.
    for _ in range(1 if rib.number == 1 else 4):
        tangents = curves.tangents(curves.smooth(points, 4))
        across = curves.unit(np.cross(tangents, [0.01, 0, 1]))
        offsets = _SECTION_MM @ np.stack([across, np.cross(tangents, across)], axis=1)[:, None]
        values = hu.linear(points[:, None, None] + offsets, AIR_HU)
        weights = _own_bone(values) * np.exp(-(_RADIUS_MM**2) / (2 * _WINDOW_SIGMA_MM**2))
        mass = weights.sum(axis=(1, 2))
        shift = (weights[..., None] * offsets).sum(axis=(1, 2)) / (mass[:, None] + 2)
        # A section with far more in it than its neighbours holds something else as well.
        trusted = (values.max(axis=(1, 2)) < _CONTRAST_HU) & (mass < 1.35 * ndimage.median_filter(mass, 51))
        trusted &= hu.room_mm(points) > 7
        fade = np.interp(np.arange(len(points)), _NECK_MM, [0, 1]) if rib.head_in_view else 1
        shift = ndimage.gaussian_filter1d(shift * (trusted * fade)[:, None], 5, axis=0, mode="nearest")
        points = curves.smooth(points + shift, 3)
    return curves.resample(points)


def _own_bone(sections: NDArray) -> NDArray:
    """From 0 to 1 in each cross-section: the bone that lies at the line, with its marrow filled in."""
    densest = sections[:, _RADIUS_MM <= 6].max(axis=1)
    cortex = np.clip(ndimage.median_filter(densest, 31), *_CORTEX_HU)[:, None, None]
    organs = np.minimum(ndimage.grey_opening(sections, size=(1, _ORGAN_MM, _ORGAN_MM)), _ORGAN_HU)
    floor = np.maximum(_BONE_RAMP[0] * cortex, organs.max(axis=(1, 2), keepdims=True) + 20)
    bone = np.clip((sections - floor) / ((_BONE_RAMP[1] - _BONE_RAMP[0]) * cortex), 0, 1)
    distance = np.where(bone > 0.5, _RADIUS_MM, np.inf)
    # The cortex may be in two plates with marrow between them, so the second nearest piece can belong too.
    seeds = distance < np.minimum(distance.min(axis=(1, 2), keepdims=True) + 4, 7)
    own = ndimage.binary_propagation(seeds, _WITHIN_SECTION, mask=bone > 0)
    return ndimage.grey_closing(bone * own, size=(1, 5, 5))
