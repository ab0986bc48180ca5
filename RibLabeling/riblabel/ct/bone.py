"""What the image itself shows along a centerline."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.field_of_view import outside
from riblabel.ct.piece import Piece
from riblabel.ct.volume import AIR_HU, Volume

BONE_HU = 110
_PLAIN_BONE_HU = 170
_SOFT_TISSUE_HU = 85
_GAP_REACH_MM = 40
_LONGEST_BONELESS_MM = 36
_LONGEST_BONELESS_END_MM = 12
_BREAK_RESPONSE = 0.3
_SHORTEST_SHAFT_MM = 80
_SPECK_MM = 13
_AROUND_MM = np.vstack([np.zeros(3), 1.5 * np.eye(3), -1.5 * np.eye(3), 3 * np.eye(3), -3 * np.eye(3)])
_MUSCLE_HU = 40
_BESIDE_MM = np.array([[0, 0, -10.0], [0, 0, 10.0]])
_NOISE_PER_BEND = 1 / (0.6745 * np.sqrt(6))
"""The standard deviation of white noise whose second differences have a median size of 1."""


def densest(hu: Volume, points: NDArray) -> NDArray:
    """The highest HU within 3 mm of each point."""
    return hu.nearest(points[:, None] + _AROUND_MM, AIR_HU).max(axis=1)


def contrast_to_noise(hu: Volume, points: NDArray) -> float:
    """How far the rib stands out from muscle, in units of the noise above and below it."""
    beside = (points[::2, None] + _BESIDE_MM).reshape(-1, 3)
    seen, beside = (part[~outside(hu, part)] for part in (points, beside))
    if not len(seen) or not len(beside):
        return np.inf
    across = hu.nearest(beside[:, None] + np.outer([-1, 0, 1], [hu.spacing_mm, 0, 0]), AIR_HU)
    noise = _NOISE_PER_BEND * np.median(np.abs(across @ [1.0, -2.0, 1.0]))
    contrast = np.median(hu.nearest(seen[:, None] + _AROUND_MM, AIR_HU).mean(axis=1)) - _MUSCLE_HU
    return float(contrast / max(noise, 1))


def gaps(densest_hu: NDArray) -> NDArray:
    """Where there is no bone, but plain bone near by on both sides. A rib's faint front end is no gap."""
    padded = np.pad(densest_hu, _GAP_REACH_MM, constant_values=AIR_HU)
    plain = (np.lib.stride_tricks.sliding_window_view(padded, _GAP_REACH_MM) > _PLAIN_BONE_HU).sum(axis=1) >= 6
    return (densest_hu < BONE_HU) & plain[: len(densest_hu)] & plain[-len(densest_hu) :]


def on_bone(piece: Piece, hu: Volume) -> list[Piece]:
    """The piece without long stretches of soft tissue.

    The network is taught to carry a rib across a gap, and now and then carries one through the bed of a removed rib.
    """
    keep = np.ones(len(piece.points), bool)
    for start, end in runs(densest(hu, piece.points) < _SOFT_TISSUE_HU):
        at_end = start == 0 or end == len(keep)
        keep[start:end] = end - start <= (_LONGEST_BONELESS_END_MM if at_end else _LONGEST_BONELESS_MM)
    return [piece.part(start, end) for start, end in runs(keep) if end - start > 1]


def without_cartilage(piece: Piece) -> Piece:
    """The piece without a speck beyond a break near its tip. The break is the bone's end, and the speck is calcium."""
    breaks = runs(piece.response < _BREAK_RESPONSE)
    late = [start for start, end in breaks if start > _SHORTEST_SHAFT_MM and 0 < len(piece.points) - end < _SPECK_MM]
    return piece.part(0, late[0] - 1) if late else piece


def runs(mask: NDArray) -> NDArray:
    """The start and the end (exclusive) of each run of true values."""
    return np.flatnonzero(np.diff(np.r_[0, mask, 0])).reshape(-1, 2)
