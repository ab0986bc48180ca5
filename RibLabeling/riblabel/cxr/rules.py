"""What holds in every rib cage: ribs lie in order and leave the spine in level pairs, a bounded way apart.

The CRF sees only key points, where the two sides may differ by most of a rib. These rules also see the ribs' heads.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.crf.field import Energy
from riblabel.curves import unit
from riblabel.cxr.landmarks import NUMBERS

_PER_SIDE = len(NUMBERS)
_OPPOSITE = np.array([(rib, rib + _PER_SIDE) for rib in range(_PER_SIDE)])
_BELOW = np.array([(a, a + step) for step in (1, 2) for a in range(2 * _PER_SIDE) if a % _PER_SIDE + step < _PER_SIDE])

_SAME_RIB_MM = 7.0
_DISORDER_ENERGY = 100.0
_MISCOUNT_ENERGY = 6.0
_WIDEST_GAPS_MM = (29, 33, 35, 37, 39, 41, 43)
"""Between the heads of ribs 2 and 3, 3 and 4, and so on; a wider gap holds another rib."""
_LEVEL_SIGMA_MM = 7.0
_MOST_LEVEL_ENERGY = 4.0
_UNKNOWN_LEVEL_ENERGY = 1.0


def heads_of(controls: NDArray) -> NDArray:
    """A point close to the spine for each centerline (..., control point, 2)."""
    return controls[..., :2, :].mean(axis=-2)


def with_rules(energy: Energy, keypoints_mm: NDArray, heads_mm: NDArray, *, forbid_skips: bool) -> Energy:
    """The CRF's energy plus the price of breaking a rule, from (rib, hypothesis, 2) positions."""
    midline = heads_mm[:, 0].reshape(2, _PER_SIDE, 2).mean(axis=0)
    down = unit(np.median(midline[3:] - midline[:-3], axis=0) + np.array([0, 1.0]))

    def drops(points: NDArray, pairs: NDArray) -> NDArray:
        first, second = (points @ down)[pairs.T]
        return second[:, None] - first[:, :, None]

    # Ribs 2 and 3 may cross at the apex, where their key points lie side by side.
    at_apex = (_BELOW[:, 1] % _PER_SIDE == 1)[:, None, None]
    disorder = drops(keypoints_mm, _BELOW) < np.where(at_apex, -_SAME_RIB_MM, _SAME_RIB_MM)
    doubled = drops(heads_mm, _BELOW) < np.where(at_apex, 0.7, 1.2) * _SAME_RIB_MM
    widest = np.take(_WIDEST_GAPS_MM, _BELOW[:, 0] % _PER_SIDE)
    skipped = (drops(heads_mm, _BELOW) > widest[:, None, None]) & (np.diff(_BELOW) == 1)[..., None] & forbid_skips
    unlevel = np.minimum(0.5 * (drops(heads_mm, _OPPOSITE) / _LEVEL_SIGMA_MM) ** 2, _MOST_LEVEL_ENERGY)
    refine_state = ((0, 0), (1, 0), (1, 0))
    tables = [
        energy.binary,
        np.pad(disorder * _DISORDER_ENERGY + (doubled | skipped) * _MISCOUNT_ENERGY, refine_state),
        np.pad(unlevel, refine_state, constant_values=_UNKNOWN_LEVEL_ENERGY),
    ]
    return Energy(energy.unary, np.vstack([energy.pairs, _BELOW, _OPPOSITE]), np.concatenate(tables))
