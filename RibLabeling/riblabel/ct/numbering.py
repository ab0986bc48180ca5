"""Step 4: numbering the cage as a whole.

The levels fix the ribs' numbers up to one shift. Every possible shift is scored against all that is
known, so a missed or misjudged rib moves nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from riblabel.ct.classes import CERVICAL
from riblabel.ct.column import USUAL_SPACING_MM
from riblabel.ct.field_of_view import ends_at_edge, outside
from riblabel.ct.levels import Placed
from riblabel.ct.piece import Piece
from riblabel.ct.spine import Row, gaps_mm
from riblabel.ct.volume import Volume
from riblabel.ribs import HIGHEST_NUMBER, Anchor

# How often the cage begins or ends with each number; 0 stands for a cervical rib.
_TOP = {0: 0.02, 1: 1.0, 2: 0.004}
_BOTTOM = {13: 0.02, 12: 1.0, 11: 0.06, 10: 0.002}
_OTHERWISE = 1e-4
_NAME_WEIGHT = 0.2
"""Neighbouring ribs are misnamed together, so each one's name counts for a fraction of an independent vote."""
_LEAST_PROBABILITY = 0.6
_SURE_OF_SHAPES = 0.99
"""In cross-validation no wrong shift of a cage without ends came above 0.96."""
_LEAST_RIB_MM = 80
_DECIDING_LEVELS = 10
"""This many ribs of which none is a first or a twelfth can only be the second to the eleventh."""


@dataclass(frozen=True)
class Numbering:
    shift: int
    """Level plus shift is the number."""
    probability: float
    anchor: Anchor
    room_above: bool
    room_below: bool
    """The scan shows the place of a further pair of ribs, and none is there."""
    by_shape: bool = False
    """The scan ends at the lowest ribs, so only the ribs' shapes say that those are the twelfth."""


def number_cage(placed: list[Placed], rows: list[Row], hu: Volume) -> Numbering:
    top, bottom = min(p.level for p in placed), max(p.level for p in placed)
    above = top == rows[0].level and _has_room(rows, hu, 1.0)
    # A rib falls away from its head, so more of the scan is needed to rule one out below than above.
    below = bottom == rows[-1].level and _has_room(rows, hu, -1.5)
    shifts = range(-top - 2, HIGHEST_NUMBER + 1 - top)
    scores = np.array(
        [
            sum(_log_likelihood(p.piece, p.level + shift) for p in placed)
            + np.log(_TOP.get(top + shift, _OTHERWISE) if above or top + shift < 1 else 1)
            + np.log(_BOTTOM.get(bottom + shift, _OTHERWISE) if below or bottom + shift > 12 else 1)
            for shift in shifts
        ]
    )
    odds = np.exp(scores - scores.max())
    shift, probability = int(shifts[odds.argmax()]), float(1 / odds.sum())

    def seen(number: int, share: str) -> bool:
        ribs = [p.piece for p in placed if p.level + shift == number]
        return any(getattr(rib, share) > 0.5 and rib.length_mm > 20 for rib in ribs)

    from_top = top + shift <= 1 and (above or seen(1, "first"))
    # A first rib is told by its shape. The start of an eleventh can look just like a twelfth, so the class alone
    # counts only where the scan shows the rib's tip, or the place of the next head.
    tip = any(p.level == bottom and p.piece.length_mm > 20 and not ends_at_edge(hu, p.piece.points) for p in placed)
    from_bottom = bottom + shift >= 11 and (below or (seen(12, "twelfth") and (tip or _has_room(rows, hu, -1.0))))
    anchors: dict[tuple[bool, bool], Anchor] = {(True, True): "both", (True, False): "top", (False, True): "bottom"}
    # A single short piece may be anything, and has room on both sides whatever it is.
    decided = probability >= _LEAST_PROBABILITY and sum(p.piece.length_mm for p in placed) >= _LEAST_RIB_MM
    anchor = anchors.get((from_top, from_bottom), "none") if decided else "none"
    if anchor == "none" and decided and seen(12, "twelfth") and probability > _SURE_OF_SHAPES:
        return Numbering(shift, probability, "bottom", above, below, by_shape=True)
    if anchor == "none" and bottom - top + 1 >= _DECIDING_LEVELS and probability > 0.99:
        anchor = "model"
    return Numbering(shift, probability, anchor, above, below)


def _log_likelihood(rib: Piece, number: int) -> float:
    if not 0 <= number <= HIGHEST_NUMBER:
        return float(np.log(_OTHERWISE)) * min(rib.length_mm / 80, 1)
    between = max(1 - rib.first - rib.twelfth, 0)
    # A cervical rib may look like a first one, and a last rib like a twelfth whatever its number.
    share = {0: 1 - rib.twelfth, 1: rib.first, 11: between + 0.1 * rib.twelfth, 12: rib.twelfth + 0.05 * between}
    of_class = share.get(number, rib.twelfth if number == 13 else between)
    evidence = np.log(of_class + 0.02) + _NAME_WEIGHT * np.log(rib.names[number or CERVICAL] + 0.02)
    return float(evidence) * min(rib.length_mm / 60, 1)


def _has_room(rows: list[Row], hu: Volume, vertebrae: float) -> bool:
    """The scan shows the spine this far above (+) the top row or below (-) the bottom one."""
    upwards = vertebrae > 0
    end = rows[0] if upwards else rows[-1]
    spacings = (gaps_mm(rows) / np.diff([row.level for row in rows]))[:: 1 if upwards else -1][:2]
    spacing = spacings.mean() if len(spacings) else USUAL_SPACING_MM
    place = end.centre + end.upwards * spacing * vertebrae
    return not outside(hu, place[None], margin_mm=3)[0]
