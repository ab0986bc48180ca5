"""What a result says about one rib: whether it is cut, where it was bridged, how well it was traced."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct import bone
from riblabel.ct.classes import USUAL_LENGTH_MM
from riblabel.ct.field_of_view import RIM_MM, clear_of_rim, ends_at_edge, outside
from riblabel.ct.piece import Piece
from riblabel.ct.volume import Volume
from riblabel.ribs import Rib, opposite_label

STUMP_MM = 45
_SHORTEST_BRIDGE_MM = 5
_SHORT_BELOW = 0.8
_HEAD_MM = 12
_LOST_IN_NOISE = 1.0
"""A ratio of contrast to noise. In the training scans, 99% of the ribs have over 4."""


def describe(piece: Piece, label: str, certainty: float, hu: Volume) -> Rib:
    """The rib along this piece, in the patient's millimetres; ``certainty`` is that of its label."""
    starts_cut, ends_cut = ends_at_edge(hu, piece.points[::-1]), ends_at_edge(hu, piece.points)
    first, last = clear_of_rim(hu, piece.points)
    head = piece.head_probability > 0.5 and first <= _HEAD_MM
    piece = piece.part(0 if head else first, last)
    points = piece.points
    unseen = outside(hu, points)
    leaves = bool(outside(hu, points[_HEAD_MM if head else 5 : -5], RIM_MM).sum() > _SHORTEST_BRIDGE_MM)
    densest = bone.densest(hu, points)
    bridged = _stretches(bone.gaps(densest) | (piece.response < 0.2), hu.magnification)
    faint = np.interp((densest[~unseen] < bone.BONE_HU).sum() / len(points), [0.15, 0.5], [1.0, 0.65])
    # The network draws a sure line through noise too, where it expects a rib.
    clear = np.interp(contrast := bone.contrast_to_noise(hu, points), [0.5, _LOST_IN_NOISE, 2.0], [0.6, 0.79, 1.0])
    notes = [
        *(["The head is out of view." if starts_cut else "The head was not found."] if not head else []),
        *(["Cut by the field of view."] if ends_cut or leaves else []),
        *(f"No bone seen from {start:.0f} to {end:.0f} mm; bridged." for start, end in bridged),
        *(["A stump rib."] if head and not ends_cut and piece.length_mm < STUMP_MM and label[1] != "c" else []),
        *(["The bone is fainter than the scan's noise; check the whole line."] if contrast < _LOST_IN_NOISE else []),
    ]
    seen = float(min(faint, clear)) * trace_quality(piece, unseen)
    confidence = certainty * seen * (1.0 if head or starts_cut else 0.85)
    cut = ends_cut or leaves or (starts_cut and not head)
    line = points if hu.magnification == 1 else curves.resample(points / hu.magnification)
    return Rib(label, line, round(confidence, 3), head_in_view=head, cut=cut, bridged=bridged, notes=tuple(notes))


def with_length_doubts(ribs: list[Rib]) -> list[Rib]:
    """A rib that ends well before its neighbours and its partner lead one to expect may be traced short."""
    whole = {rib.label: rib for rib in ribs if rib.number and rib.number <= 12 and rib.head_in_view and not rib.cut}
    sizes = {label: rib.length / float(USUAL_LENGTH_MM[int(label[1:])]) for label, rib in whole.items()}
    size = float(np.median([size for label, size in sizes.items() if label[1:] != "12"] or [0.0]))

    def doubted(rib: Rib) -> Rib:
        # Twelfth ribs are of any length, so only the partner says anything.
        partner = sizes.get(opposite_label(rib.label), 0)
        expected = 0.9 * partner if rib.number == 12 else max(0.93 * size, min(partner, 1.1 * size))
        if rib.label not in sizes or sizes[rib.label] >= _SHORT_BELOW * expected:
            return rib
        note = "Shorter than expected; check where it ends."
        return replace(rib, confidence=round(0.7 * rib.confidence, 3), notes=(*rib.notes, note))

    return [doubted(rib) for rib in ribs]


def trace_quality(piece: Piece, unseen: NDArray | None = None) -> float:
    """From 0 to 1: the network's response along the piece is strong, and runs the piece's way."""
    response = piece.response if unseen is None or unseen.all() else piece.response[~unseen]
    strength = np.interp(response.mean(), [0.4, 0.75, 0.92, 1.0], [0.1, 0.8, 0.98, 1.0])
    return float(strength * np.interp(piece.agreement, [0.2, 0.6], [0.3, 1.0]))


def _stretches(missing: NDArray, points_per_mm: float) -> tuple[tuple[float, float], ...]:
    """The runs of a mask along a rib that are long enough to tell, and have rib on both sides."""
    inner = [(start, end) for start, end in bone.runs(missing) if start > 0 and end < len(missing)]
    return tuple(
        (round(float(start) / points_per_mm, 1), round(float(end - 1) / points_per_mm, 1))
        for start, end in inner
        if end - start >= _SHORTEST_BRIDGE_MM
    )
