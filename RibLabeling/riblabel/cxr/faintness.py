"""Ribs that the image shows far less than those around them. The network draws a resected rib in its usual place."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from riblabel.curves import tangents
from riblabel.cxr.landmarks import NUMBERS

_ALONG = np.linspace(1, 9.5, 32)
"""In control points: clear of the spine, and of the side of the chest, where the ribs overlap."""
_ACROSS_MM = np.arange(-15, 16)
_EDGE_REACH_MM = 9
_EDGE_MM, _SHADING_MM = 1.0, 4.0
_JUDGED = np.isin(NUMBERS, range(4, 9))
"""Ribs 2 and 3 overlap, and rib 9 is often behind the diaphragm."""
_FAINT = 0.5
"""Of the edges above, below and opposite. Of the 539 train radiographs, 13 have such a rib."""


def faint_ribs(pixels: NDArray, controls: NDArray, mm_per_pixel: float) -> NDArray:
    """For 16 centerlines, as control points on these pixels: whether each lacks the edges that its neighbours have."""
    own = _edge_strengths(pixels, controls, mm_per_pixel).reshape(2, -1)
    # The clearer of two ribs stands for those above and for those below, since neighbours are often resected together.
    padded = np.pad(own, ((0, 0), (2, 2)), mode="edge")
    clearer = np.maximum(padded[:, :-1], padded[:, 1:])
    around = np.min([clearer[:, :-3], clearer[:, 3:], own[::-1]], axis=0)
    return (_JUDGED & (own < _FAINT * around)).ravel()


def _edge_strengths(pixels: NDArray, controls: NDArray, mm_per_pixel: float) -> NDArray:
    """How steeply the image brightens on one side of each line and darkens on the other, as a mean along it."""
    shares = (1 - np.abs(_ALONG[:, None] - np.arange(controls.shape[1]))).clip(0)
    points = shares @ controls
    across = tangents(points)[..., ::-1] * (-1, 1)
    x, y = np.moveaxis(points[:, :, None] + across[:, :, None] * (_ACROSS_MM[:, None] / mm_per_pixel), -1, 0)
    profiles = ndimage.map_coordinates(pixels, (y, x), order=1, mode="nearest").mean(axis=1)
    slopes = ndimage.gaussian_filter1d(profiles, _EDGE_MM, order=1, mode="nearest")
    slopes -= ndimage.gaussian_filter1d(slopes, _SHADING_MM, mode="nearest")
    before, after = ((side * _ACROSS_MM > 0) & (np.abs(_ACROSS_MM) <= _EDGE_REACH_MM) for side in (-1, 1))
    return slopes[:, before].max(axis=1) - slopes[:, after].min(axis=1)
