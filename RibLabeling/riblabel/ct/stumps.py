"""Twelfth ribs so short that only their place tells them from a lumbar process."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.description import describe, trace_quality
from riblabel.ct.piece import Piece
from riblabel.ct.volume import Volume
from riblabel.curves import unit
from riblabel.ribs import SIDES, Rib, numbered_label

_SHORTEST_MM = 12
"""Stumps of 20 mm are traced over 13 mm or more."""
_NECK_MM = 30
_STEP_MM = 29.0
"""From the eleventh head to the twelfth: the median of 40 in the training labels, which range from 23 to 38."""
_REACH_MM = 16.0
_LEAST_QUALITY = 0.5
_CERTAINTY = 0.7
_NOTE = "So short that it may be a transverse process."


def empty_places(ribs: Iterable[Rib], hu: Volume) -> Iterator[tuple[Rib, NDArray]]:
    """Each eleventh rib with no twelfth below it, and where on the scan's grid the neck of that one would lie."""
    heads = {(rib.side, rib.number): rib for rib in ribs if rib.head_in_view or rib.number == 12}
    for side in SIDES:
        tenth, eleventh, twelfth = (heads.get((side, number)) for number in (10, 11, 12))
        if eleventh and not twelfth:
            down = unit(eleventh.points[0] - tenth.points[0]) if tenth else np.array([0, 0, -1.0])
            neck = eleventh.points[: round(_NECK_MM / hu.magnification)] * hu.magnification + _STEP_MM * down
            if hu.room_mm(neck[0]) > 0:
                yield eleventh, neck


def twelfth_stumps(unused: list[Piece], ribs: Collection[Rib], hu: Volume) -> Iterator[Rib]:
    """Short pieces in those places. They come after the count, which they must not move.

    A stump may sit on the transverse process and have no head. It is believed if the other side has a twelfth rib.
    """
    for eleventh, neck in empty_places(ribs, hu):
        paired = any(rib.number == 12 and rib.side != eleventh.side for rib in ribs)
        stumps = [
            piece
            for piece in unused
            if piece.side == eleventh.side
            and piece.length_mm >= _SHORTEST_MM
            and (paired or piece.head_probability > 0.5)
            and trace_quality(piece) > _LEAST_QUALITY
            and np.linalg.norm(piece.points[0] - neck[0]) < _REACH_MM
        ]
        if stumps:
            longest = max(stumps, key=lambda piece: piece.length_mm)
            rib = describe(longest, numbered_label(eleventh.side, 12), _CERTAINTY * eleventh.confidence, hu)
            yield replace(rib, notes=(*rib.notes, _NOTE))
