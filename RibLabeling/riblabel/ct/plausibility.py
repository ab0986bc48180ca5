"""Telling pieces of rib from other things that the network responded to."""

from __future__ import annotations

import numpy as np

from riblabel.ct.description import trace_quality
from riblabel.ct.field_of_view import ends_at_edge
from riblabel.ct.levels import Placed
from riblabel.ct.piece import Piece
from riblabel.ct.volume import Volume
from riblabel.ribs import Rib, numbered_label

SHORTEST_EXTRA_MM = 25
_SHORTEST_MM = 18
_SHORTEST_AT_EDGE_MM = 10
_SHORTEST_ALONE_MM = 25
_BELOW_CAGE_MM = 20
_RIM_DEPTH_MM = 2.0
_SLIVER_DEPTH_MM = 6.0
_LONGEST_SLIVER_MM = 40


def plausible(piece: Piece, hu: Volume) -> bool:
    at_edge = ends_at_edge(hu, piece.points) or ends_at_edge(hu, piece.points[::-1])
    long_enough = piece.length_mm >= (_SHORTEST_AT_EDGE_MM if at_edge else _SHORTEST_MM)
    return long_enough and not _grazes(piece, hu) and (piece.length_mm > 80 or trace_quality(piece) > 0.5)


def _grazes(piece: Piece, hu: Volume) -> bool:
    """The scan holds only the rim of a rib whose centerline lies outside, or a sliver of a tip and its cartilage."""
    depth = hu.room_mm(piece.points)
    sliver = piece.head_probability < 0.5 and piece.length_mm < _LONGEST_SLIVER_MM and depth.max() < _SLIVER_DEPTH_MM
    return bool(sliver or np.percentile(depth, 85) < _RIM_DEPTH_MM)


def stands_alone(piece: Piece, placed: list[Placed], hu: Volume) -> bool:
    """A piece with no head and no neighbour is a rib only if it comes into view and is not down at the pelvis."""
    heights = np.concatenate([rib.points[:, 2] for rib in [entry.piece for entry in placed] or [piece]])
    if piece.points[0, 2] < heights.min() - _BELOW_CAGE_MM:
        return False
    return (
        piece.length_mm >= _SHORTEST_ALONE_MM and trace_quality(piece) > 0.85 and ends_at_edge(hu, piece.points[::-1])
    )


def all_accounted_for(piece: Piece, ribs: dict[str, Rib]) -> bool:
    """The ribs that a loose piece could belong to are whole already, so it is an arm or the like."""
    near = np.clip(round(piece.likely_number) + np.arange(-1, 2), 1, 12)
    owners = [ribs.get(numbered_label(piece.side, number)) for number in near.tolist()]
    return all(rib and rib.head_in_view and not rib.cut for rib in owners)
