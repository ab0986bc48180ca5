"""Moving a label to the middle of the bone, by the image alone, so that self-training cannot drift."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from riblabel import curves
from riblabel.ct.volume import AIR_HU, Volume
from riblabel.ribs import Rib

_SECTION_MM = np.moveaxis(np.mgrid[-11:12, -11:12], 0, -1).astype(float)
_WINDOW_SIGMA_MM = 5.5
_BONE_RAMP_HU = (70, 220)
_CONTRAST_HU = 1300
_NECK_MM = (25, 45)
"""The neck touches the vertebra, which would pull on it; the correction fades in along this stretch."""


def recentred(rib: Rib, hu: Volume) -> NDArray:
    """Points 1 mm apart, each moved to the centre of the bone in its cross-section."""
    points = rib.points
    if len(points) < 20:
        return points
    # The collarbone lies on the first rib and would draw it away.
    for _ in range(1 if rib.number == 1 else 4):
        tangents = curves.tangents(curves.smooth(points, 4))
        across = curves.unit(np.cross(tangents, [0.01, 0, 1]))
        offsets = _SECTION_MM @ np.stack([across, np.cross(tangents, across)], axis=1)[:, None]
        values = hu.linear(points[:, None, None] + offsets, AIR_HU)
        bone = ndimage.grey_closing(np.interp(values, _BONE_RAMP_HU, [0, 1]), size=(1, 5, 5))
        weights = bone * np.exp(-(_SECTION_MM**2).sum(axis=-1) / (2 * _WINDOW_SIGMA_MM**2))
        mass = weights.sum(axis=(1, 2))
        shift = (weights[..., None] * offsets).sum(axis=(1, 2)) / (mass[:, None] + 2)
        # A section with far more in it than its neighbours holds something else as well.
        trusted = (values.max(axis=(1, 2)) < _CONTRAST_HU) & (mass < 1.35 * ndimage.median_filter(mass, 51))
        trusted &= hu.room_mm(points) > 7
        fade = np.interp(np.arange(len(points)), _NECK_MM, [0, 1]) if rib.head_in_view else 1
        shift = ndimage.gaussian_filter1d(shift * (trusted * fade)[:, None], 5, axis=0, mode="nearest")
        points = curves.smooth(points + shift, 3)
    return curves.resample(points)
