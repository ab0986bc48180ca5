"""Extending a mask's centerline to the rib's head, which TotalSegmentator masks leave out."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial import KDTree

from riblabel import curves
from riblabel.ct.volume import Volume
from training.ct import anatomy as labels

LONGEST_NECK_MM = 60.0
HEAD_CLEARANCE_MM = 4.0
LOPSIDED_END_MM = 8


def with_head(line: NDArray, number: int, anatomy: Volume, hu: Volume | None) -> NDArray | None:
    """The line, which runs outwards, with the head and neck put before it; None if they are out of view."""
    head = _head(line, number, anatomy)
    if head is None or np.linalg.norm(head - line[0]) > LONGEST_NECK_MM:
        return None
    if np.linalg.norm(head - line[0]) < LOPSIDED_END_MM:
        return line
    shaft = line[min(LOPSIDED_END_MM * (2 if number == 1 else 1), len(line) - 2) :]
    chord = shaft[0] - head
    span = np.linalg.norm(chord)
    onwards = curves.unit(shaft[min(10, len(shaft) - 1)] - shaft[0]) * span
    neck = CubicHermiteSpline([0, 1], [head, shaft[0]], [1.5 * chord - 0.5 * onwards, onwards])
    whole = curves.resample(np.vstack([neck(np.linspace(0, 1, 30, endpoint=False)), shaft]))
    if hu is not None:
        whole = _onto_bone(whole, int(span) + 8, anatomy, hu)
    return curves.resample(curves.smooth(whole, 4))


def _head(line: NDArray, number: int, anatomy: Volume) -> NDArray | None:
    """Beside the back of the vertebral body, near its upper plate."""
    box = anatomy.box_around(line[:1], 90)
    near, positions = anatomy.array[box], anatomy.positions(box)
    is_vertebra = near == labels.thoracic_vertebra(number)
    vertebra = positions[is_vertebra]
    if len(vertebra) < 1000:
        return None
    canal = positions[near == labels.SPINAL_CORD]
    if len(canal) < 500:
        ring = is_vertebra.any(axis=0)
        canal = positions[:, ndimage.binary_fill_holes(ring) & ~ring].reshape(-1, 3)
    beside = canal[np.linalg.norm(canal - vertebra.mean(axis=0), axis=1) < 25]
    if not len(beside):
        return None
    body = vertebra[vertebra[:, 1] < beside[:, 1].mean() - 10]
    if len(body) < 100:
        return None
    rear = body[body[:, 1] >= np.percentile(body[:, 1], 60)]
    height = np.percentile(rear[:, 2], 70 if number in (1, 11, 12) else 85 if number == 10 else 98)
    level = canal[np.abs(canal[:, 2] - height) < 3]
    if not len(level):
        return None
    x, y, _ = level.mean(axis=0)
    outwards = np.sign(line[0, 0] - x)
    candidates = np.array([[x + outwards * out, y - ahead, height] for ahead in (10, 13, 16) for out in range(14, 32)])
    clear = KDTree(positions[np.isin(near, labels.VERTEBRAE)]).query(candidates)[0] >= HEAD_CLEARANCE_MM
    return candidates[clear.argmax()] if clear.any() else None


def _onto_bone(line: NDArray, count: int, anatomy: Volume, hu: Volume) -> NDArray:
    """Draw the first ``count`` points to the middle of the bone that is not vertebra."""
    box = hu.box_around(line[:count], 15)
    bone = ndimage.grey_closing(np.clip((hu.array[box] - 80) / 120, 0, 1), size=3)
    bone[ndimage.binary_dilation(np.isin(anatomy.array[box], labels.VERTEBRAE))] = 0
    voxels, weights = hu.positions(box)[bone > 0], bone[bone > 0]
    line = line.copy()
    for _ in range(6):
        offsets = voxels[None] - line[:count, None]
        tangents = curves.tangents(line)[:count]
        pull = weights * np.exp(-(offsets**2).sum(axis=2) / (2 * 4.0**2))
        shift = (pull[..., None] * offsets).sum(axis=1) / (pull.sum(axis=1, keepdims=True) + 1)
        line[:count] += shift - (shift * tangents).sum(axis=1, keepdims=True) * tangents
        line = curves.smooth(line, 3)
    return line
