"""Rib heads in rows along the spine, one row for each vertebra."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.piece import Piece

USUAL_SPACING_MM = 23.0
USUAL_HALF_WIDTH_MM = 19.0
_UP = np.array([0.0, 0.0, 1.0])
_NAME_WEIGHT = 0.35
_FARTHEST_PAIR = 0.65
_FARTHEST_ROWS = 4.5
"""These two are in vertebrae along the spine."""
_SURELY_SKIPPED_FROM = 1.9
_SKIPPED_FROM = 1.62
"""A gap of this many times its neighbours has a vertebra in it whose ribs were not found."""


@dataclass
class Row:
    ribs: list[Piece]
    """One rib, or a left and a right one."""
    centre: NDArray
    upwards: NDArray
    level: int = 0
    """Vertebrae below the top row."""
    certainty: float = 1.0
    """That the level is right, counted from the row above."""


def rows_of(ribs: list[Piece]) -> list[Row]:
    """Pair left and right heads across the spine's own direction, so that scoliosis mispairs none."""
    left, right = (_column([rib for rib in ribs if rib.side == side]) for side in ("left", "right"))
    heads = np.array([rib.points[0] for rib in left + right])
    if not len(heads):
        return []
    upwards = _directions(heads, len(left))
    rows = []
    paired: set[int] = set()
    if left and right:
        across = heads[: len(left), None] - heads[None, len(left) :]
        axes = curves.unit(upwards[: len(left), None] + upwards[None, len(left) :])
        offset = np.abs((across * axes).sum(axis=2)) + 1e3 * (np.linalg.norm(across, axis=2) > 75)
        offset /= _spacing(left, right)
        unlike = np.abs(np.subtract.outer([rib.likely_number for rib in left], [rib.likely_number for rib in right]))
        misfit = offset + _NAME_WEIGHT * np.minimum(unlike, 1.5)
        for i, j in enumerate(misfit.argmin(axis=1)):
            if misfit[:, j].argmin() == i and offset[i, j] < _FARTHEST_PAIR:
                rows.append(Row([left[i], right[j]], heads[i] - across[i, j] / 2, axes[i, j]))
                paired |= {i, len(left) + j}
    pairs = list(rows)
    for index, rib in enumerate(left + right):
        if index not in paired:
            rows.append(Row([rib], heads[index] + _to_midline(rib, pairs), upwards[index]))
    rows.sort(key=lambda row: -row.centre[2])
    # What looks like a rib head far up the neck or down the spine belongs to no cage.
    starts = [0, *np.flatnonzero(gaps_mm(rows) > _FARTHEST_ROWS * _spacing(left, right)) + 1, len(rows)]
    cages = [rows[start:end] for start, end in pairwise(starts)]
    rows = max(cages, key=lambda cage: sum(rib.length_mm for row in cage for rib in row.ribs))
    _count_levels(rows)
    return rows


def gaps_mm(rows: list[Row]) -> NDArray:
    return np.array([(a.centre - b.centre) @ curves.unit(a.upwards + b.upwards) for a, b in pairwise(rows)])


def _column(ribs: list[Piece]) -> list[Piece]:
    """One side's ribs from the top down, without those whose "head" is off the spine or another rib's."""
    kept: list[Piece] = []
    for rib in sorted(ribs, key=lambda rib: -rib.length_mm * rib.head_probability):
        offsets = np.array([other.points[0] - rib.points[0] for other in kept]).reshape(-1, 3)
        distance, sideways = np.linalg.norm(offsets, axis=1), np.linalg.norm(offsets[:, :2], axis=1)
        in_line = len(kept) < 3 or (sideways < 12 + 1.2 * np.abs(offsets[:, 2]))[np.argsort(distance)[:2]].any()
        if in_line and (distance > 6).all():
            kept.append(rib)
    return sorted(kept, key=lambda rib: -rib.points[0, 2])


def _directions(heads: NDArray, left_count: int) -> NDArray:
    """The spine's direction at each head, from the steps between the heads of either side near it."""
    columns = heads[:left_count], heads[left_count:]
    steps = np.vstack([column[:-1] - column[1:] for column in columns])
    middles = np.vstack([(column[:-1] + column[1:]) / 2 for column in columns])
    weights = np.exp(-0.5 * ((heads[:, None, 2] - middles[:, 2]) / 22) ** 2)
    return curves.unit(weights @ curves.unit(steps) + 0.05 * _UP)


def _spacing(*columns: list[Piece]) -> float:
    steps = [np.linalg.norm(a.points[0] - b.points[0]) for c in columns for a, b in pairwise(c)]
    return float(np.median(steps)) if steps else USUAL_SPACING_MM


def _to_midline(rib: Piece, pairs: list[Row]) -> NDArray:
    if not pairs:
        return np.array([-USUAL_HALF_WIDTH_MM if rib.side == "left" else USUAL_HALF_WIDTH_MM, 0, 0])
    nearest = min(pairs, key=lambda row: np.linalg.norm(row.centre - rib.points[0]))
    return nearest.centre - next(other for other in nearest.ribs if other.side == rib.side).points[0]


def _likely_number(row: Row) -> float:
    return float(np.mean([rib.likely_number for rib in row.ribs]))


def _count_levels(rows: list[Row]) -> None:
    gaps = gaps_mm(rows)
    for index, gap in enumerate(gaps):
        around = np.delete(gaps, index)[max(index - 2, 0) : index + 2]
        ratio = gap / (np.median(around) if len(around) else USUAL_SPACING_MM)
        above, row = rows[index], rows[index + 1]
        both_sides = len({rib.side for rib in above.ribs + row.ribs}) == len(above.ribs + row.ribs)
        step = 0 if both_sides and ratio < 0.5 else max(1, int(ratio + 2 - _SKIPPED_FROM))
        if step == 2 and ratio < _SURELY_SKIPPED_FROM and _likely_number(row) - _likely_number(above) < 1.4:
            step = 1
        row.level = above.level + step
        # Certain near a whole number of vertebrae, and a toss-up midway between two.
        row.certainty = float(np.interp(abs(ratio - step), [0.38, 0.62], [1.0, 0.5])) * (1.0 if step < 2 else 0.92)
