"""From heat maps to one position for each key point: hypotheses, the CRF, then refinement."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from riblabel.crf.astar import best_selection
from riblabel.crf.field import REFINE, Field, Hypotheses
from riblabel.crf.refine import refine
from riblabel.cxr.hypotheses import find_hypotheses
from riblabel.cxr.landmarks import NUMBERS
from riblabel.cxr.rules import heads_of, with_rules

_RENUMBERED_HEAT = 0.9
"""With fixed points, how well a rib that the network numbered otherwise serves, for each step in number."""
_INSERTED_RIB_ENERGY = 16.0
"""With fixed points, the price of putting a rib between two that are seen, in place of renumbering them."""
_SEEN_HEAT = 0.05
_SEEN_REFINE_ENERGY = 5.0
"""Added to the refine label of a point that has a clear peak. Ribs out of view teach the CRF to refine too readily."""
_BEYOND_IMAGE = 0.75
"""Refinement also looks this share of the square beyond each edge, so that a rib out of view can land there."""


@dataclass(frozen=True)
class Placement:
    """Positions are in the pixels of the network's square, one row a label, and NaN where there is none."""

    hypotheses: Hypotheses
    selected: NDArray
    """After the CRF."""
    refined: NDArray
    mm_per_pixel: float
    exact: bool

    @property
    def inferred(self) -> NDArray:
        return np.isnan(self.selected[:, 0])


def millimetres_per_pixel(field: Field, hypotheses: Hypotheses) -> float:
    """The scale at which the best hypotheses are the size of a typical cage. The CRF works at that scale."""
    return 1 / float(np.clip(field.statistics.scale_of(hypotheses.positions[:, 0], hypotheses.heat[:, 0]), 0.05, 20))


def place(
    field: Field, heat: NDArray, stride: int, courses_at: Callable[[NDArray], NDArray], fixed: Mapping[int, NDArray]
) -> Placement:
    """``courses_at`` gives the control points of the rib beneath each point; ``fixed`` has positions by index."""
    hypotheses = find_hypotheses(heat, stride)
    scale, plain_heat = millimetres_per_pixel(field, hypotheses), hypotheses.heat[:, 0]
    if fixed:
        hypotheses = find_hypotheses(_open_to_renumbering(heat), stride)
        for index, position in fixed.items():
            hypotheses.positions[index, 0] = position
            hypotheses.heat[index] = -1
            hypotheses.heat[index, 0] = 1
    scaled = replace(hypotheses, positions=hypotheses.positions * scale)
    heads = heads_of(courses_at(hypotheses.positions)) * scale
    energy = with_rules(field.energy(scaled), scaled, heads, bound_gaps=bool(fixed))
    seen = (plain_heat > _SEEN_HEAT).reshape(2, -1)
    if fixed:
        between = np.pad(seen[:, :-2] & seen[:, 2:], ((0, 0), (1, 1))).ravel()
        energy.unary[between, REFINE] += _INSERTED_RIB_ENERGY
        energy.unary[list(fixed), REFINE] = np.inf
    else:
        energy.unary[seen.ravel(), REFINE] += _SEEN_REFINE_ENERGY
    solution = best_selection(energy)
    size = heat.shape[-1] * stride
    pixels = np.arange(-round(_BEYOND_IMAGE * size), round((1 + _BEYOND_IMAGE) * size)) * scale
    refined = refine(field, scaled.positions_of(solution.selection), pixels, pixels) / scale
    return Placement(hypotheses, hypotheses.positions_of(solution.selection), refined, scale, solution.exact)


def _open_to_renumbering(heat: NDArray) -> NDArray:
    """A fixed point may say that the network miscounted, so each map also gets the peaks of its side's others."""
    steps = np.abs(np.subtract.outer(NUMBERS, NUMBERS))
    mixing = np.where(steps <= 2, _RENUMBERED_HEAT**steps, 0).astype(heat.dtype)
    return (mixing @ heat.reshape(2, len(NUMBERS), -1)).reshape(heat.shape)
