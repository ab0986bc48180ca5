"""Which vertebra each rib with a head belongs to, relative to the others.

Each side gives its likeliest counts, in which the next rib is one or more vertebrae down. Every
left count is tried against every right one at every shift, and scored on the spacing, on which ribs
face each other across the spine, and on the coarse levels' rib names.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.column import USUAL_SPACING_MM, Column, column_of, growth
from riblabel.ct.piece import Piece
from riblabel.ribs import HIGHEST_NUMBER, SIDES

USUAL_HALF_WIDTH_MM = 19.0
_UP = np.array([0.0, 0.0, 1.0])
_STEPS = np.arange(1, 8)
_COUNTS_KEPT = 12
# Costs are negative log-probabilities.
_MISSING_RIB_COST, _MORE_MISSING_COST, _EMPTY_ROW_COST = 4.0, 1.5, 2.0
_SPACING_SIGMA, _SPACING_MOST = 0.17, 9.0  # in the logarithm of the space
_FACING_SIGMA, _FACING_MOST = 0.35, 4.0  # in vertebrae
_NAME_SIGMA, _NAME_MOST = 0.7, 2.0


@dataclass
class Row:
    ribs: list[Piece]
    """One rib, or a left and a right one."""
    centre: NDArray
    upwards: NDArray
    level: int
    """Vertebrae below the top row."""
    certainty: float
    """That the row is right, given that those above it are."""


def rows_of(ribs: list[Piece]) -> list[Row]:
    left, right = (column_of([rib for rib in ribs if rib.side == side]) for side in SIDES)
    ribs = left.ribs + right.ribs
    if not ribs:
        return []
    upwards = _spine_directions(left, right)
    levels, probabilities = _weighed_levels(left, right, upwards)
    best = levels[probabilities.argmax()]
    # For each possibility, how far each rib is from where the best one has it.
    moved = levels - best
    moved -= moved[:, [best.argmin()]]

    heads = np.array([rib.points[0] for rib in ribs])
    members = [np.flatnonzero(best == level) for level in np.unique(best)]
    pairs = [heads[pair] for pair in members if len(pair) == 2] or [np.outer([1, -1], [USUAL_HALF_WIDTH_MM, 0, 0])]
    rows, so_far = [], 1.0
    for member in members:
        centre = heads[member].mean(axis=0)
        if len(member) == 1:
            pair = min(pairs, key=lambda pair: np.linalg.norm(pair.mean(axis=0) - centre))
            centre = centre + pair.mean(axis=0) - pair[SIDES.index(ribs[member[0]].side)]
        level = best[member[0]]
        right_so_far = float(probabilities[~moved[:, best <= level].any(axis=1)].sum())
        direction = curves.unit(upwards[member].sum(axis=0))
        rows.append(Row([ribs[i] for i in member], centre, direction, int(level - best.min()), right_so_far / so_far))
        so_far = right_so_far
    return rows


def gaps_mm(rows: list[Row]) -> NDArray:
    return np.array([(a.centre - b.centre) @ curves.unit(a.upwards + b.upwards) for a, b in pairwise(rows)])


def _weighed_levels(left: Column, right: Column, upwards: NDArray) -> tuple[NDArray, NDArray]:
    """The possible levels of all ribs, left then right (possibilities, ribs), and the probability of each."""
    (on_left, left_costs), (on_right, right_costs) = _counts(left, right), _counts(right, left)
    shifts = np.arange(-HIGHEST_NUMBER, HIGHEST_NUMBER + 1) if left.ribs and right.ribs else np.zeros(1, int)
    i, j, k = np.indices((len(on_left), len(on_right), len(shifts))).reshape(3, -1)
    levels, costs = np.hstack([on_left[i], on_right[j] + shifts[k, None]]), left_costs[i] + right_costs[j]
    if left.ribs and right.ribs:
        count = len(left.ribs)
        # Measured along the spine's own direction, so that scoliosis mispairs nothing.
        axes = curves.unit(upwards[:count, None] + upwards[None, count:])
        below = ((right.necks[None] - left.necks[:, None]) * axes).sum(axis=2)
        below /= (_usual_space(left.necks[:, 2], left, right) * [growth(r.likely_number) for r in left.ribs])[:, None]
        names = np.subtract.outer(*([rib.likely_number for rib in column.ribs] for column in (left, right)))
        a = np.r_[np.arange(count), np.abs(below).argmin(axis=0)]
        b = np.r_[np.abs(below).argmin(axis=1), np.arange(len(right.ribs))]
        apart = levels[:, a] - levels[:, count + b]
        facing = _cost((below[a, b] - apart) / (1 + 0.3 * np.abs(below[a, b])), _FACING_SIGMA, _FACING_MOST)
        costs = costs + (facing + _cost(names[a, b] - apart, _NAME_SIGMA, _NAME_MOST)).sum(axis=1) / 2
    costs = costs + _EMPTY_ROW_COST * np.maximum(np.diff(np.sort(levels)) - 1, 0).sum(axis=1)
    odds = np.exp(costs.min() - costs)
    return levels, odds / odds.sum()


def _counts(column: Column, other: Column) -> tuple[NDArray, NDArray]:
    """One side's likeliest levels (possibilities, ribs), and the cost of each."""
    levels, costs = np.zeros((1, min(len(column.ribs), 1)), int), np.zeros(1)
    for (upper, lower), space, height in zip(pairwise(column.ribs), column.spaces_mm, _heights(column), strict=True):
        usual = _usual_space(np.array([height]), column, other, skip_mm=8)[0]
        step_costs = _cost(np.log(space / (usual * _STEPS)), _SPACING_SIGMA, _SPACING_MOST)
        step_costs += _cost(lower.likely_number - upper.likely_number - _STEPS, _NAME_SIGMA, _NAME_MOST)
        step_costs[1:] += _MISSING_RIB_COST + _MORE_MISSING_COST * (_STEPS[1:] - 2)
        totals = (costs[:, None] + step_costs).ravel()
        kept = totals.argsort()[:_COUNTS_KEPT]
        before, step = np.divmod(kept, len(_STEPS))
        levels, costs = np.c_[levels[before], levels[before, -1] + _STEPS[step]], totals[kept]
    return levels, costs


def _usual_space(at: NDArray, *columns: Column, skip_mm: float = -1) -> NDArray:
    """The median of the spaces nearest to each height, leaving out those within ``skip_mm`` of it."""
    heights = np.concatenate([_heights(column) for column in columns])
    spaces = np.concatenate([column.spaces_mm for column in columns])
    usual = []
    for distance in np.abs(at[:, None] - heights):
        near = [spaces[index] for index in distance.argsort() if distance[index] > skip_mm][:6]
        usual.append(np.median(near if len(near) > 2 else [*near, USUAL_SPACING_MM]))
    return np.array(usual)


def _heights(column: Column) -> NDArray:
    return (column.necks[:-1, 2] + column.necks[1:, 2]) / 2


def _spine_directions(*columns: Column) -> NDArray:
    """The spine's direction at each rib, from the steps between the ribs of either side near it."""
    steps = np.vstack([-np.diff(column.necks, axis=0) for column in columns])
    heights = np.concatenate([_heights(column) for column in columns])
    ribs = np.concatenate([column.necks[:, 2] for column in columns])
    return curves.unit(np.exp(-0.5 * ((ribs[:, None] - heights) / 22) ** 2) @ curves.unit(steps) + 0.05 * _UP)


def _cost(error: NDArray, sigma: float, most: float) -> NDArray:
    """A Gaussian's, with a ceiling so that one misjudged rib cannot outvote the rest."""
    return most * np.tanh(0.5 * (error / sigma) ** 2 / most)
