"""What holds in every rib cage: ribs lie in order, none left out, and leave the spine in level pairs.

The CRF sees only key points, where the two sides may differ by most of a rib. These rules also see the ribs' heads.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.crf.field import Energy, Hypotheses
from riblabel.curves import unit
from riblabel.cxr.landmarks import NUMBERS

_PER_SIDE = len(NUMBERS)
_OPPOSITE = np.array([(rib, rib + _PER_SIDE) for rib in range(_PER_SIDE)])
_BELOW = np.array([(a, a + step) for step in (1, 2) for a in range(2 * _PER_SIDE) if a % _PER_SIDE + step < _PER_SIDE])

_SAME_RIB_MM = 7.0
_APART_MM = 1.2 * _SAME_RIB_MM
_CLEAR_HEAT = 0.25
"""Of all the peaks on a rib together, whatever their numbers."""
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


def with_rules(energy: Energy, hypotheses: Hypotheses, heads_mm: NDArray, *, bound_gaps: bool) -> Energy:
    """The CRF's energy plus the price of breaking a rule. The hypotheses and their ribs' heads are in millimetres."""
    midline = heads_mm[:, 0].reshape(2, _PER_SIDE, 2).mean(axis=0)
    down = unit(np.median(midline[3:] - midline[:-3], axis=0) + np.array([0, 1.0]))

    def drops(points: NDArray, pairs: NDArray) -> NDArray:
        first, second = (points @ down)[pairs.T]
        return second[:, None] - first[:, :, None]

    # In a patient who leans forward, ribs 2 and 3 cross at the apex, and their heads are level.
    at_apex = (_BELOW[:, 1] % _PER_SIDE == 1)[:, None, None]
    disorder = drops(hypotheses.positions, _BELOW) < np.where(at_apex, -_SAME_RIB_MM, _SAME_RIB_MM)
    gaps = drops(heads_mm, _BELOW)
    doubled = gaps < np.where(at_apex, 0, _APART_MM)
    too_wide = gaps > np.take(_WIDEST_GAPS_MM, _BELOW[:, 0] % _PER_SIDE)[:, None, None]
    skipped = np.maximum(_rib_between(heads_mm @ down, hypotheses.heat), too_wide & bound_gaps)
    miscount = np.maximum(doubled, skipped * (np.diff(_BELOW) == 1)[..., None])
    unlevel = np.minimum(0.5 * (drops(heads_mm, _OPPOSITE) / _LEVEL_SIGMA_MM) ** 2, _MOST_LEVEL_ENERGY)
    refine_state = ((0, 0), (1, 0), (1, 0))
    tables = [
        energy.binary,
        np.pad(disorder * _DISORDER_ENERGY + miscount * _MISCOUNT_ENERGY, refine_state),
        np.pad(unlevel, refine_state, constant_values=_UNKNOWN_LEVEL_ENERGY),
    ]
    return Energy(energy.unary, np.vstack([energy.pairs, _BELOW, _OPPOSITE]), np.concatenate(tables))


def _rib_between(levels: NDArray, heat: NDArray) -> NDArray:
    """From 0 to 1 for each pair in ``_BELOW`` and two hypotheses: how clearly a further rib shows between them."""
    side = _BELOW[:, 0] // _PER_SIDE
    others, weights = (values.reshape(2, 1, -1)[side] for values in (levels, heat.clip(0)))
    upper, lower = levels[_BELOW.T, :, None]
    between = ((others > upper + _APART_MM) * weights) @ (others < lower - _APART_MM).mT
    return np.minimum(between / _CLEAR_HEAT, 1)
