"""What a result says about one rib: whether it is cut, where it was bridged, how well it was traced."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.field_of_view import ends_at_edge, outside
from riblabel.ct.piece import Piece
from riblabel.ct.volume import AIR_HU, Volume
from riblabel.ribs import Rib

STUMP_MM = 45
_SHORTEST_BRIDGE_MM = 5
_BONE_HU = 110
_AROUND_MM = np.vstack([np.zeros(3), 1.5 * np.eye(3), -1.5 * np.eye(3), 3 * np.eye(3), -3 * np.eye(3)])


def describe(piece: Piece, label: str, certainty: float, hu: Volume) -> Rib:
    """The rib along this piece; ``certainty`` is that of its label."""
    points = piece.points
    unseen = outside(hu, points)
    leaves = bool(unseen[5:-5].sum() > _SHORTEST_BRIDGE_MM)
    starts_cut, ends_cut = ends_at_edge(hu, points[::-1]), ends_at_edge(hu, points)
    head = piece.head_probability > 0.5
    boneless = hu.nearest(points[:, None] + _AROUND_MM, AIR_HU).max(axis=1) < _BONE_HU
    bridged = _stretches(boneless | (piece.response < 0.2))
    notes = [
        *(["The head is out of view." if starts_cut else "The head was not found."] if not head else []),
        *(["Cut by the field of view."] if ends_cut or leaves else []),
        *(f"No bone seen from {start:.0f} to {end:.0f} mm; bridged." for start, end in bridged),
        *(["A stump rib."] if head and not ends_cut and piece.length_mm < STUMP_MM and label[1] != "c" else []),
    ]
    confidence = certainty * trace_quality(piece, unseen) * (1.0 if head or starts_cut else 0.85)
    cut = ends_cut or leaves or (starts_cut and not head)
    return Rib(label, points, round(confidence, 3), head_in_view=head, cut=cut, bridged=bridged, notes=tuple(notes))


def trace_quality(piece: Piece, unseen: NDArray | None = None) -> float:
    """From 0 to 1: the network's response along the piece is strong, and runs the piece's way."""
    response = piece.response if unseen is None or unseen.all() else piece.response[~unseen]
    strength = np.interp(response.mean(), [0.4, 0.75, 0.92, 1.0], [0.1, 0.8, 0.98, 1.0])
    return float(strength * np.interp(piece.agreement, [0.2, 0.6], [0.3, 1.0]))


def _stretches(missing: NDArray) -> tuple[tuple[float, float], ...]:
    """The runs of a mask along a rib that are long enough to tell, and have rib on both sides."""
    edges = np.flatnonzero(np.diff(np.r_[0, missing, 0])).reshape(-1, 2)
    inner = [(start, end) for start, end in edges if start > 0 and end < len(missing)]
    return tuple((float(start), float(end - 1)) for start, end in inner if end - start >= _SHORTEST_BRIDGE_MM)
