"""Giving each piece its vertebral level, relative to the others."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from riblabel.ct.alongside import height_over
from riblabel.ct.field_of_view import ends_at_edge, parted_by_edge
from riblabel.ct.joining import joined
from riblabel.ct.piece import Piece
from riblabel.ct.spine import Row
from riblabel.ct.volume import Volume

USUAL_INTERCOSTAL_MM = 29.0
_SAME_BONE_BELOW = 0.4
_SHORTEST_HEADLESS_MM = 50


@dataclass
class Placed:
    piece: Piece
    level: int
    certainty: float = 1.0
    """That a piece without a head stands rightly beside its neighbour."""


def place(rows: list[Row], others: list[Piece], hu: Volume) -> tuple[list[Placed], list[Piece]]:
    """Ribs with a head have their row's level; the rest count on from a rib that they run beside.

    Returns the placed ribs, and the pieces that fit nowhere among them.
    """
    placed = [Placed(rib, row.level) for row in rows for rib in row.ribs]
    others = list(others)
    strays: list[Piece] = []
    beside = cache(lambda piece, other: height_over(piece.points, other.points))
    while True:
        options = [
            (abs(offset), offset, piece, known)
            for piece in others
            for known in placed
            if known.piece.side == piece.side and (offset := beside(piece, known.piece)) is not None
        ]
        if not options:
            return placed, others + strays
        # Long pieces take their places first, so that a short false one cannot push a rib to the next level.
        distance, offset, piece, known = min(options, key=lambda o: (o[2].length_mm < _SHORTEST_HEADLESS_MM, o[0]))
        others.remove(piece)
        ratio = distance / _intercostal_mm(known, placed)
        steps = 0 if ratio < _SAME_BONE_BELOW else max(1, int(ratio + 0.3))
        level = known.level + (steps if offset < 0 else -steps)
        certainty = known.certainty * float(np.interp(ratio, [1.4, 1.7, 2.0, 2.6], [0.995, 0.5, 0.75, 0.5]))
        if owner := next((p for p in placed if p.level == level and p.piece.side == piece.side), None):
            if (whole := _merged(owner.piece, piece, hu)) is not None:
                owner.piece, owner.certainty = whole, min(owner.certainty, certainty)
            elif steps:
                strays.append(piece)
        elif ends_at_edge(hu, piece.points[::-1]) or piece.length_mm >= _SHORTEST_HEADLESS_MM:
            placed.append(Placed(piece, level, certainty))


def _merged(owner: Piece, piece: Piece, hu: Volume) -> Piece | None:
    """Two pieces at one level as one rib, if the new one goes on from the other and is long or comes into view."""
    inner, outer = owner, piece
    before = np.linalg.norm(piece.points[-1] - owner.points[0]) < np.linalg.norm(owner.points[-1] - piece.points[0])
    if before and owner.head_probability < 0.5:
        inner, outer = piece, owner
    # Pieces of one rib may overlap at a fracture, but only closely: farther apart they are two bones.
    offset = height_over(outer.points, inner.points)
    goes_on = np.linalg.norm(outer.points - inner.points[-1], axis=1).argmin() < min(60, len(outer.points) - 15)
    parted = parted_by_edge(hu, inner.points, outer.points)
    if (parted and offset is None) or (goes_on and (parted or (piece.length_mm >= 35 and abs(offset or 0) < 15))):
        return joined(inner, outer)
    return None


def _intercostal_mm(known: Placed, placed: list[Placed]) -> float:
    """The space between a rib's outer part and its neighbours."""
    outer = known.piece.points[len(known.piece.points) // 2 :]
    near = [p.piece for p in placed if p.piece.side == known.piece.side and abs(p.level - known.level) == 1]
    spaces = [abs(offset) for piece in near if (offset := height_over(outer, piece.points))]
    return float(np.mean([*spaces, *spaces, USUAL_INTERCOSTAL_MM]))
