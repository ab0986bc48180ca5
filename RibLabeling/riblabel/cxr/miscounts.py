"""Signs in the traced centerlines that the ribs may be miscounted, in the words that the user reads."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from riblabel.curves import unit
from riblabel.cxr.landmarks import LABELS, NUMBERS
from riblabel.cxr.rules import heads_of
from riblabel.ribs import Rib

OBLIQUE = "One side is far narrower than the other, as in an oblique view; every number may be wrong."
LORDOTIC = "The ribs run nearly level, as in a lordotic view; every number may be wrong."
CROWDED_APEX = "The top ribs lie too close together to be counted surely; every number may be one off."
WIDE_APEX = "The gap below the second ribs is wide enough to hide a faint pair; every number may be one off."
UNEVEN = "The ribs down to here are unevenly spaced or not level with the other side; the number may be one off."

_PER_SIDE = len(NUMBERS)
_UNLEVEL_GAPS = 0.6
_WIDEST_SIDE = 1.6
"""Over the narrower one. No train radiograph reaches this; most projections that are turned by 25 degrees do."""
_LEAST_FALL = 0.2
"""Of ribs 6 to 9 from the spine to the side, over their width. Two of the 539 train radiographs fall less, and so do
most projections that lean back by 30 degrees."""
_NARROWEST_FIRST_GAP, _WIDEST_FIRST_GAP = 0.58, 1.15
"""The gap below rib 2 over the next, on the sides that show both. Two-sided upright projections of the training CTs
stay within these. A narrower gap is a strong forward lean or one rib counted twice, and a wider one is apt to hold
a faint third rib."""
_NARROWEST_GAP, _WIDEST_GAP = 0.58, 1.5
"""Any later gap over the next one down."""


def miscounts(controls: NDArray) -> list[str]:
    """For 16 centerlines (NaN where absent): why each one's number is unsure, or an empty string."""
    sides = controls.reshape(2, _PER_SIDE, -1, 2)
    if view := _unusual_view(sides):
        return [view] * len(LABELS)
    gaps = _gaps(sides)
    first, second = gaps[np.isfinite(gaps[:, :2]).all(axis=1), :2].sum(axis=0)
    if first < _NARROWEST_FIRST_GAP * second:
        return [CROWDED_APEX] * len(LABELS)
    if first > _WIDEST_FIRST_GAP * second:
        return [WIDE_APEX] * len(LABELS)
    signs = np.zeros((2, _PER_SIDE), bool)
    later = gaps[:, 1:-1] / gaps[:, 2:]
    signs[:, 2:-1] = (later < _NARROWEST_GAP) | (later > _WIDEST_GAP)
    left, right = heads_of(sides)
    down = np.gradient((left + right) / 2, axis=0)
    unlevel = np.abs(((left - right) * unit(down)).sum(axis=1)) > _UNLEVEL_GAPS * np.linalg.norm(down, axis=1)
    signs[:, 1:-2] |= unlevel[1:-2] & unlevel[2:-1] & unlevel[3:]
    return [UNEVEN if below else "" for below in np.logical_or.accumulate(signs, axis=1).flat]


def miscount_warnings(ribs: Sequence[Rib]) -> list[str]:
    """The causes in the ribs' notes, each once, for the whole result."""
    causes = OBLIQUE, LORDOTIC, CROWDED_APEX, WIDE_APEX
    warnings = [cause for cause in causes if any(cause in rib.notes for rib in ribs)]
    if uneven := [rib.label for rib in ribs if UNEVEN in rib.notes]:
        warnings.append(f"Uneven gaps or unlevel sides put these numbers in doubt: {', '.join(uneven)}.")
    return warnings


def _unusual_view(sides: NDArray) -> str:
    """Judged by the ribs that show on both sides, in which a tilt of the image cancels."""
    numbers = np.where(np.isfinite(sides).all(axis=(0, 2, 3)), NUMBERS, 0)
    widths, falls = np.ptp(sides[..., 0], axis=-1), sides[..., -1, 1] - sides[..., 0, 1]
    narrow, wide = np.sort(widths[:, numbers >= 4].sum(axis=1))
    if wide > _WIDEST_SIDE * narrow:
        return OBLIQUE
    return LORDOTIC if falls[:, numbers >= 6].sum() < _LEAST_FALL * widths[:, numbers >= 6].sum() else ""


def _gaps(sides: NDArray) -> NDArray:
    """From (side, rib, control point, 2): how far the next rib lies below the inner third of each."""
    gaps = np.empty((2, _PER_SIDE - 1))
    for side, outwards in enumerate((1, -1)):
        x, y = outwards * sides[side, ..., 0], sides[side, ..., 1]
        for rib in range(_PER_SIDE - 1):
            gaps[side, rib] = np.mean(np.interp(x[rib, 1:5], x[rib + 1], y[rib + 1]) - y[rib, 1:5])
    return np.maximum(gaps, 1e-3)
