"""How sure each rib's number is."""

from __future__ import annotations

import numpy as np

from riblabel.ct.classes import EXTRA_NUMBERS
from riblabel.ct.levels import Placed
from riblabel.ct.numbering import Numbering
from riblabel.ct.spine import Row

LEAST_CERTAINTY = 0.4
"""Below this a rib gets no number."""
UNNUMBERED_CERTAINTY = 0.5
_ANCHOR_CERTAINTY = {"both": 1.0, "top": 0.99, "bottom": 0.92, "model": 0.78, "none": 0.0}
"""Counting from below is wrong in the people who have 11 or 13 pairs."""
_EXTRA_CERTAINTY = 0.79
"""Cervical and thirteenth ribs are rare, and transverse processes look like them: a person should look."""


def certainty_of(entry: Placed, rows: list[Row], numbering: Numbering) -> float:
    """That the shift is right, and each step along the spine between the anchoring end and this rib."""
    from_top = float(np.prod([row.certainty for row in rows if row.level <= entry.level]))
    from_bottom = float(np.prod([row.certainty for row in rows if row.level > entry.level]))
    twelve = rows[-1].level + numbering.shift == 12
    counted = {"top": from_top, "bottom": from_bottom, "both": max(from_top, 0.92 * from_bottom * twelve)}
    ceiling = _ANCHOR_CERTAINTY["model" if numbering.by_shape else numbering.anchor]
    certainty = ceiling * counted.get(numbering.anchor, from_top * from_bottom)
    # A rib that has no partner across the spine, and looks like another number, may be at the wrong level.
    paired = any(row.level == entry.level and len(row.ribs) == 2 for row in rows)
    number = entry.level + numbering.shift
    if not paired:
        certainty *= float(np.interp(abs(entry.piece.likely_number - number), [0.8, 1.3], [1.0, 0.75]))
    if number:
        certainty *= float(np.interp(abs(entry.piece.first - (number == 1)), [0.5, 0.8], [1.0, 0.75]))
    certainty *= _EXTRA_CERTAINTY if number in EXTRA_NUMBERS else 1
    return numbering.probability * certainty * entry.certainty
