"""Labelled ribs from a label map of rib masks."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.volume import Volume
from riblabel.ribs import SIDES, Rib, RibSet, numbered_label
from training.ct.heads import with_head
from training.ct.mask_centerlines import mask_centerlines

LONGEST_JOIN_MM = 45.0


def ribs_from_masks(masks: Volume, anatomy: Volume | None = None, hu: Volume | None = None) -> RibSet:
    """Ribs from masks 1-12 (left) and 13-24 (right); with the anatomy's label map, up to their heads."""
    lines = {value: pieces for value, pieces in mask_centerlines(masks).items() if value <= 24}
    midline = masks.index_to_lps(np.argwhere(masks.array)).mean(axis=0)[0] if lines else 0.0
    ribs = []
    for value, pieces in lines.items():
        number = (value - 1) % 12 + 1
        line = _joined([_outwards(piece, midline) for piece in pieces])
        whole = line if anatomy is None else with_head(line, number, anatomy, hu)
        label = numbered_label(SIDES[(value - 1) // 12], number)
        ribs.append(Rib(label, line if whole is None else whole, head_in_view=whole is not None))
    return RibSet("CT", tuple(ribs), anchor="user", model="centerlines of rib masks")


def _outwards(line: NDArray, midline_x: float) -> NDArray:
    """Ribs start at the top, near the midline, and (all but their necks) run forwards."""
    start, end = (point[2] + 0.5 * point[1] - 0.5 * abs(point[0] - midline_x) for point in (line[0], line[-1]))
    return line if start > end else line[::-1]


def _joined(pieces: list[NDArray]) -> NDArray:
    """The longest piece, with those that go on from either of its ends."""
    line, *rest = sorted(pieces, key=len, reverse=True)
    while rest:
        gaps = np.array([[np.linalg.norm(p[0] - line[-1]), np.linalg.norm(p[-1] - line[0])] for p in rest])
        if gaps.min() > LONGEST_JOIN_MM:
            break
        index, before = np.unravel_index(gaps.argmin(), gaps.shape)
        piece = rest.pop(index)
        line = np.vstack([piece, line] if before else [line, piece])
    return curves.resample(line)


def with_true_sides(ribs: RibSet) -> RibSet:
    """For labels whose convention is not certain: each rib's side and direction, taken from where it lies."""
    if not len(ribs):
        return ribs
    midline = np.vstack([rib.points for rib in ribs]).mean(axis=0)[0]
    placed = [
        replace(
            rib,
            label=("L" if rib.points[:, 0].mean() > midline else "R") + rib.label[1:],
            points=_outwards(rib.points, midline),
        )
        for rib in ribs
    ]
    return replace(ribs, ribs=tuple(placed))
