"""One side's ribs in their order along the spine."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.alongside import height_over
from riblabel.ct.piece import Piece

USUAL_SPACING_MM = 23.0
_SURE_LENGTH_MM = 70
_NAME_MM = 4.0
_BACK_MM = slice(10, 75)
_NECK_MM = slice(8, 36)
_FARTHEST_VERTEBRAE = 7


@dataclass(frozen=True)
class Column:
    ribs: list[Piece]
    """From the top down."""
    necks: NDArray
    """Where each rib leaves the spine. Its head alone would be misplaced by any slip at the line's very end."""
    spaces_mm: NDArray
    """Between each rib and the next, scaled to what it would be in the middle of the chest."""


def column_of(ribs: list[Piece]) -> Column:
    """Of one side's pieces that start with a head, those that line up along a spine."""
    kept: list[Piece] = []
    for rib in sorted(ribs, key=lambda rib: -rib.length_mm):
        if _fits_in(rib, kept):
            kept.append(rib)
    kept.sort(key=_height, reverse=True)
    spaces = np.array([_space_mm(upper, lower) for upper, lower in pairwise(kept)])
    # What looks like a rib far up the neck or down the spine belongs to no cage.
    breaks = [0, *np.flatnonzero(spaces > _FARTHEST_VERTEBRAE * USUAL_SPACING_MM) + 1, len(kept)]
    start, end = max(pairwise(breaks), key=lambda span: sum(rib.length_mm for rib in kept[slice(*span)]))
    necks = np.array([_neck(rib) for rib in kept[start:end]]).reshape(-1, 3)
    return Column(kept[start:end], necks, spaces[start : max(end - 1, start)])


def _fits_in(rib: Piece, longer: list[Piece]) -> bool:
    """A short piece must have a vertebra to itself, in line with the heads near it."""
    offsets = np.array([other.points[0] - rib.points[0] for other in longer]).reshape(-1, 3)
    offsets = offsets[np.linalg.norm(offsets, axis=1).argsort()]
    if len(offsets) < 2 or rib.length_mm >= _SURE_LENGTH_MM:
        return all(abs(height_over(rib.points, other.points) or np.inf) > 5 for other in longer)
    above = [other for other in longer if _height(other) > _height(rib)]
    below = [other for other in longer if _height(other) <= _height(rib)]
    if above and below:
        usual = float(np.median([_space_mm(*pair) for pair in pairwise(sorted(longer, key=_height, reverse=True))]))
        if _space_mm(min(above, key=_height), max(below, key=_height)) < 1.5 * min(usual, USUAL_SPACING_MM):
            return False
    nearest, step = offsets[0], offsets[1] - offsets[0]
    spacing = float(np.linalg.norm(step))
    along = abs(nearest @ step) / spacing
    off_line = np.sqrt(max(nearest @ nearest - along**2, 0))
    return bool(along > 0.5 * min(spacing, USUAL_SPACING_MM) and off_line < 8 + 0.45 * along)


def _height(rib: Piece) -> float:
    """The neck's height alone would misorder the first ribs of a stooped back, which lie one behind the other."""
    return _neck(rib)[2] - _NAME_MM * rib.likely_number


def _neck(rib: Piece) -> NDArray:
    return rib.points[_NECK_MM].mean(axis=0) if rib.length_mm > _NECK_MM.start else rib.points[-1]


def _space_mm(upper: Piece, lower: Piece) -> float:
    backs = height_over(lower.points[_BACK_MM], upper.points), height_over(upper.points[_BACK_MM], lower.points)
    # A missing rib widens all of these; a slip of the line or a rib that strays widens only some.
    space = min([float(np.linalg.norm(_neck(upper) - _neck(lower))), *(1.1 * abs(back) for back in backs if back)])
    return space / growth((upper.likely_number + lower.likely_number) / 2)


def growth(number: float) -> float:
    """The vertebrae's height at a rib's number, against that in the middle of the chest."""
    return float(np.interp(number, [1.5, 6, 10, 11.5], [0.8, 1.0, 1.15, 1.4]))
