"""Corrections that need the network: tracing a rib from a click, and snapping a curve to the bone.

Pass the same ``Scan`` to each call: the network then runs again only round the click or the curve.
"""

from __future__ import annotations

import os

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from riblabel import curves, edits
from riblabel.ct.centerline import centred
from riblabel.ct.description import describe
from riblabel.ct.joining import join_pieces
from riblabel.ct.model import load_model
from riblabel.ct.predictions import kept_prediction
from riblabel.ct.response import Response
from riblabel.ct.tracing import trace_piece
from riblabel.errors import InputError
from riblabel.io.scan import Scan, read_scan
from riblabel.ribs import RibSet, unnumbered_label

CLICK_REACH_MM = 10.0
SNAP_REACH_MM = 12.0
_THRESHOLDS = (0.5, 0.2, 0.06)
"""A person who points at a rib outweighs a faint response."""


def trace_from_point(
    image: sitk.Image | Scan, ribs: RibSet, point_lps: ArrayLike, *, model: str | os.PathLike[str] | None = None
) -> RibSet:
    """The result with the rib under this point added, and numbered where its neighbours decide that."""
    prediction = kept_prediction(read_scan(image), load_model(model), ribs)
    hu, scale = prediction.hu, prediction.hu.magnification
    click = np.asarray(point_lps, dtype=float) * scale
    maps = prediction.near(click[None])
    for threshold in _THRESHOLDS:
        response = Response(maps.rib, threshold)
        voxels = response.strong_voxels()
        distance = np.linalg.norm(voxels - click, axis=1)
        if len(voxels) and distance.min() <= CLICK_REACH_MM:
            seed = voxels[distance.argmin()]
            if piece := trace_piece(response, maps, seed):
                break
    else:
        raise InputError("No rib was found at this point; click in the middle of the bone, or elsewhere on the rib.")

    # The rib may go on beyond a gap.
    for rib in ribs:
        response.claim(rib.points * scale)
    pieces = [piece]
    for end in piece.points[[0, -1]]:
        while len(near := response.strong_voxels()[np.linalg.norm(response.strong_voxels() - end, axis=1) < 40]):
            pieces += filter(None, [trace_piece(response, maps, near[0])])
    whole = min(join_pieces(pieces, hu), key=lambda piece: np.linalg.norm(piece.points - seed, axis=1).min())
    return edits.add_rib(ribs, describe(whole, unnumbered_label(whole.side, 0), 1.0, hu))


def snap_to_bone(
    image: sitk.Image | Scan, ribs: RibSet, label: str, *, model: str | os.PathLike[str] | None = None
) -> RibSet:
    """The result with this rib's curve drawn to the middle of the bone. Where no bone is near, it stays."""
    if label not in ribs:
        raise InputError(f"There is no rib {label} to snap; choose one of the result's ribs.")
    prediction = kept_prediction(read_scan(image), load_model(model), ribs)
    scale = prediction.hu.magnification
    points = curves.resample(ribs[label].points * scale, 2.0)
    maps = prediction.near(points[::4])
    response = Response(maps.rib, _THRESHOLDS[1])
    for other in ribs:
        if other.label != label:
            response.claim(other.points * scale)
    voxels = response.strong_voxels()
    voxels = voxels[
        ((voxels > points.min(axis=0) - SNAP_REACH_MM) & (voxels < points.max(axis=0) + SNAP_REACH_MM)).all(1)
    ]
    if not len(voxels):
        raise InputError(f"No bone was found along rib {label}; drag its points nearer to the rib first.")
    distance = np.linalg.norm(points[:, None] - voxels, axis=2)
    moved = np.where(distance.min(axis=1)[:, None] <= SNAP_REACH_MM, voxels[distance.argmin(axis=1)], points)
    line = centred(curves.resample(curves.smooth(moved, 2.0)), maps.rib, rounds=4)
    return edits.set_points(ribs, label, line / scale)
