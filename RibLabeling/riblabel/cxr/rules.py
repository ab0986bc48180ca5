"""What holds in every rib cage: ribs lie in order, leave the spine in level pairs, and are evenly spaced there.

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

_UNLEVEL_GAPS = 0.6
_FIRST_GAP_RATIOS = (0.58, 1.15)
"""The gap below rib 2 over the next, both sides together. Upright projections of the training CTs stay within these.
A narrower gap is a strong forward lean or one rib counted twice, and a wider one is apt to hold a faint third rib."""
_GAP_RATIOS = (0.58, 1.5)
"""Any later gap over the next one down."""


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


def miscounted(controls: NDArray) -> NDArray:
    """For 16 centerlines (NaN where absent): whether a rib lies at or below a sign of a doubled or skipped one."""
    sides = controls.reshape(2, _PER_SIDE, -1, 2)
    gaps = rib_gaps(sides)
    signs = np.zeros((2, _PER_SIDE), bool)
    signs[:, 0] = _beyond(gaps[:, 0].sum() / gaps[:, 1].sum(), _FIRST_GAP_RATIOS)
    signs[:, 2:-1] = _beyond(gaps[:, 1:-1] / gaps[:, 2:], _GAP_RATIOS)
    left, right = heads_of(sides)
    down = np.gradient((left + right) / 2, axis=0)
    unlevel = np.abs(((left - right) * unit(down)).sum(axis=1)) > _UNLEVEL_GAPS * np.linalg.norm(down, axis=1)
    signs[:, 1:-2] |= unlevel[1:-2] & unlevel[2:-1] & unlevel[3:]
    return np.logical_or.accumulate(signs, axis=1).ravel()


def rib_gaps(sides: NDArray) -> NDArray:
    """From (side, rib, control point, 2): how far the next rib lies below the inner third of each."""
    gaps = np.empty((2, _PER_SIDE - 1))
    for side, outwards in enumerate((1, -1)):
        x, y = outwards * sides[side, ..., 0], sides[side, ..., 1]
        for rib in range(_PER_SIDE - 1):
            gaps[side, rib] = np.mean(np.interp(x[rib, 1:5], x[rib + 1], y[rib + 1]) - y[rib, 1:5])
    return np.maximum(gaps, 1e-3)


def _beyond(values: NDArray, limits: tuple[float, float]) -> NDArray:
    return (values < limits[0]) | (values > limits[1])
