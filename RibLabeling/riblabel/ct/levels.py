"""Giving each piece its vertebral level, relative to the others."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from riblabel.ct.field_of_view import ends_at_edge
from riblabel.ct.joining import joined
from riblabel.ct.piece import Piece
from riblabel.ct.spine import Row
from riblabel.ct.volume import Volume

USUAL_INTERCOSTAL_MM = 29.0
_LONGEST_STEP_MM = 85.0
_LEAST_POINTS_ALONGSIDE = 2
_STRIDE = 3


@dataclass
class Placed:
    piece: Piece
    level: int
    certainty: float = 1.0
    """That a piece without a head stands rightly beside its neighbour."""


def place(rows: list[Row], others: list[Piece], hu: Volume) -> tuple[list[Placed], list[Piece]]:
    """Ribs with a head have their row's level; the rest count on from a rib that they run beside.

    Returns the placed ribs, and the pieces that run beside none of them.
    """
    placed = [Placed(rib, row.level) for row in rows for rib in row.ribs]
    others = list(others)
    beside = lru_cache(None)(_beside)
    while True:
        options = [
            (abs(offset), offset, piece, known)
            for piece in others
            for known in placed
            if known.piece.side == piece.side and (offset := beside(piece, known.piece)) is not None
        ]
        if not options:
            return placed, others
        distance, offset, piece, known = min(options, key=lambda option: option[0])
        others.remove(piece)
        ratio = distance / _intercostal_mm(known, placed)
        if ratio < 0.35:
            continue  # A second trace of the same bone.
        steps = max(1, int(ratio + 0.3))
        level = known.level + (steps if offset < 0 else -steps)
        certainty = known.certainty * float(np.interp(ratio, [1.4, 1.7, 2.0, 2.6], [0.995, 0.5, 0.75, 0.5]))
        owner = next((p for p in placed if p.level == level and p.piece.side == piece.side), None)
        if owner is None:
            if ends_at_edge(hu, piece.points[::-1]) or piece.length_mm >= 50:
                placed.append(Placed(piece, level, certainty))
        elif beside(piece, owner.piece) is None:
            _merge(owner, piece, hu)


def _merge(owner: Placed, piece: Piece, hu: Volume) -> None:
    """Two pieces at one level are one rib, if one is long or the field of view parts them."""
    inner, outer = owner.piece, piece
    if np.linalg.norm(piece.points[-1] - inner.points[0]) < np.linalg.norm(inner.points[-1] - piece.points[0]):
        inner, outer = (outer, inner) if inner.head_probability < 0.5 else (inner, outer)
    if piece.length_mm >= 35 or (ends_at_edge(hu, inner.points) and ends_at_edge(hu, outer.points[::-1])):
        owner.piece = joined(inner, outer)


def _beside(piece: Piece, other: Piece) -> float | None:
    """How far a piece runs above (+) or below (-) another, where they run side by side."""
    points, others = piece.points[::_STRIDE], other.points[::_STRIDE]
    squared = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T
    nearest = squared.argmin(axis=1)
    offsets = points - others[nearest]
    distance = np.linalg.norm(offsets, axis=1)
    alongside = (nearest > 0) & (nearest < len(others) - 1) & (distance < _LONGEST_STEP_MM)
    if alongside.sum() < _LEAST_POINTS_ALONGSIDE:
        return None
    return float(np.median(distance[alongside]) * np.sign(offsets[alongside, 2].mean()))


def _intercostal_mm(known: Placed, placed: list[Placed]) -> float:
    """The space between a rib's outer part and its neighbours."""
    outer = Piece(known.piece.points[len(known.piece.points) // 2 - 1 :], known.piece.maps)
    near = [p.piece for p in placed if p.piece.side == known.piece.side and abs(p.level - known.level) == 1]
    spaces = [abs(offset) for piece in near if (offset := _beside(outer, piece))]
    return float(np.mean([*spaces, *spaces, USUAL_INTERCOSTAL_MM]))
