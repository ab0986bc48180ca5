"""Noticing a header that contradicts the anatomy.

The network knows ribs only as they lie in a patient. In a scan that is stored turned over it still
responds to them, but the pieces make no cage. That is the cue to try the scan other ways round.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.piece import Piece
from riblabel.ct.volume import Volume
from riblabel.ribs import RibSet

_TURNS: dict[str, Callable[[NDArray], NDArray]] = {
    "upside down": lambda zyx: zyx[::-1],
    "front to back": lambda zyx: zyx[:, ::-1],
    "upside down and front to back": lambda zyx: zyx[::-1, ::-1],
    "turned a quarter to the left": lambda zyx: np.rot90(zyx, 1, (1, 2)),
    "turned a quarter to the right": lambda zyx: np.rot90(zyx, -1, (1, 2)),
}
_LEAST_RESPONSE_MM = 100.0
_LEAST_HEADS = 4
"""Lone pieces look much alike any way up; ribs that leave a spine do not."""
_SOUND_SHARE = 0.4
"""A faultless slab, whose ribs have no numbers and so half the confidence, scores 0.5."""


def contradiction(hu: Volume, pieces: list[Piece], ribs: RibSet, find_ribs: Callable[[Volume], RibSet]) -> str | None:
    """How the anatomy lies against the header, if it plainly makes a better cage that way."""
    response_mm = sum(piece.length_mm for piece in pieces)
    if response_mm < _LEAST_RESPONSE_MM or _sure_mm(ribs, hu) >= _SOUND_SHARE * response_mm:
        return None
    for name, turn in _TURNS.items():
        turned = find_ribs(replace(hu, array=np.ascontiguousarray(turn(hu.array))))
        heads = sum(rib.head_in_view and rib.length * hu.magnification > 50 for rib in turned)
        if heads >= _LEAST_HEADS and _sure_mm(turned, hu) > max(
            1.5 * _sure_mm(ribs, hu), _SOUND_SHARE * response_mm, _LEAST_RESPONSE_MM
        ):
            return name
    return None


def sure_length(ribs: RibSet) -> float:
    """How much of a cage a result holds, to compare two readings of one scan."""
    return sum(rib.length * rib.confidence for rib in ribs)


def _sure_mm(ribs: RibSet, hu: Volume) -> float:
    return sure_length(ribs) * hu.magnification
