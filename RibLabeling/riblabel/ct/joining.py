"""Joining the pieces of a rib across a fracture, a gap or a stretch out of view."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.field_of_view import parted_by_edge
from riblabel.ct.piece import Piece
from riblabel.ct.volume import Volume

LONGEST_GAP_MM = 42.0
"""A gap of 25 mm in the bone, and what the response loses at its two edges."""
LONGEST_UNSEEN_MM = 130.0
LONGEST_OVERLAP_MM = 12.0
_MOST_BRIDGED = 0.6
"""Of the two pieces' length. A stump joined to a speck far beyond it would be mostly gap, and be dropped."""
_TOP_RIBS_DEGREES_PER_MM = (2.6, 1.1, 0.7)
"""How much more the first rib, the second and the others may turn for each millimetre of a gap."""
_PAST_THE_ANGLE_MM = 60
_LONGEST_TRIM = 60
_HEADING_POINTS = 12


def join_pieces(pieces: list[Piece], hu: Volume) -> list[Piece]:
    """Join end to start, the best fit first, until nothing more fits."""
    pieces = list(pieces)
    while len(pieces) > 1:
        misfit = _misfits(pieces, hu)
        inner, outer = np.unravel_index(misfit.argmin(), misfit.shape)
        if misfit[inner, outer] >= 1:
            break
        whole = joined(pieces[inner], pieces[outer])
        pieces = [piece for index, piece in enumerate(pieces) if index not in (inner, outer)] + [whole]
    return pieces


def joined(inner: Piece, outer: Piece) -> Piece:
    """One piece, with an arc that leaves the inner one and meets the outer one along their own directions."""
    # Where the two overlap, each gives up its half, and a little more so that the arc has room.
    overlap = int(np.linalg.norm(outer.points[:_LONGEST_TRIM] - inner.points[-1], axis=1).argmin())
    trim = overlap // 2 + (4 if np.linalg.norm(outer.points[overlap] - inner.points[-1]) < 12 else 2)
    before, after = inner.points[: max(len(inner.points) - trim, 2)], outer.points[min(trim, len(outer.points) - 2) :]
    leaving, arriving = _heading(before), -_heading(after[::-1])
    chord = np.linalg.norm(after[0] - before[-1])
    # The handle length at which a cubic follows a circular arc.
    handle = chord / (3 * np.cos(np.arccos(np.clip(leaving @ arriving, -1, 1)) / 4) ** 2)
    controls = np.array([before[-1], before[-1] + handle * leaving, after[0] - handle * arriving, after[0]])
    t = np.linspace(0, 1, int(chord) + 3)[1:-1, None]
    arc = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ controls
    return Piece(curves.resample(np.vstack([before, arc, after])), inner.maps)


def _misfits(pieces: list[Piece], hu: Volume) -> NDArray:
    """How badly each piece (columns) goes on from each other (rows); from 1 up, not at all."""
    ends, starts = (np.array([piece.points[i] for piece in pieces]) for i in (-1, 0))
    leaving = np.array([_heading(piece.points) for piece in pieces])[:, None]
    arriving = np.array([-_heading(piece.points[::-1]) for piece in pieces])[None]
    chord = starts[None] - ends[:, None]
    gap = np.linalg.norm(chord, axis=2)
    # On a circular arc the chord lies midway between the directions at its ends.
    along = (chord * curves.unit(leaving + arriving)).sum(axis=2)
    sideways = np.sqrt(np.maximum(gap**2 - along**2, 0))
    turn_degrees = np.degrees(np.arccos((leaving * arriving).sum(axis=2).clip(-1, 1)))

    # Pieces that touch may meet at a corner, as at the first rib's tubercle or in a buckled fracture.
    degrees_per_mm = np.interp([piece.likely_number for piece in pieces], [1.3, 2, 3], _TOP_RIBS_DEGREES_PER_MM)
    most_turn = np.where(gap < 10, 115, 55 + np.minimum.outer(degrees_per_mm, degrees_per_mm) * gap)
    possible = (gap <= LONGEST_UNSEEN_MM) & (along > -LONGEST_OVERLAP_MM) & (turn_degrees < most_turn)
    possible &= (sideways < 12 + 0.04 * gap) & ~np.eye(len(pieces), dtype=bool)
    for i, j in np.argwhere(possible):
        inner, outer = pieces[i], pieces[j]
        longest_gap = min(LONGEST_GAP_MM, _MOST_BRIDGED * (inner.length_mm + outer.length_mm))
        possible[i, j] = (
            inner.side == outer.side
            and (outer.head_probability < 0.5 or (inner.length_mm < 25 and inner.head_probability > 0.5))
            and (gap[i, j] <= longest_gap or _may_return_as(inner, outer, hu))
        )
    return np.where(possible, sideways / 40 + gap / 300, np.inf)


def _may_return_as(inner: Piece, outer: Piece, hu: Volume) -> bool:
    """An arc predicts where a rib comes back only once the rib is past its angle; before that it points at the next."""
    return (
        inner.length_mm >= _PAST_THE_ANGLE_MM
        and abs(inner.likely_number - outer.likely_number) < 0.8
        and parted_by_edge(hu, inner.points, outer.points)
    )


def _heading(points: NDArray) -> NDArray:
    return curves.heading(points, _HEADING_POINTS)
