"""Where ribs lie among each other: which is above which, and how many levels apart."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ribs import SIDES, Rib, RibSet

_SAMPLES = 48
_STRETCH = 12
_USUAL_GAP_MM = 22.0
_GAPS_COMPARED = 5
_IN_LINE_COSINE = 0.8
_OVERLAP_MM = 6.0
_CLEAR_PLACE = 0.35
# A gap skips a rib from 1.65 usual gaps on: spaces differ along the cage, and most hold no missing rib.
_ROUND_UP_FROM = 0.65


class Levels:
    """The arrangement of one result's ribs, from their centerlines alone."""

    def __init__(self, ribs: RibSet) -> None:
        self._in_mm = ribs.modality == "CT"
        self._down = _downwards(ribs)
        self._lines = {rib: curves.points_at(rib.points, np.linspace(0, rib.length, _SAMPLES)) for rib in ribs}
        self.order = {side: self._from_the_top(ribs.on_side(side)) for side in SIDES}
        self._gaps = {pair: self._gap(*pair) for side in SIDES for pair in pairwise(self.order[side])}

    def number_for(self, rib: Rib, numbers: Mapping[Rib, int]) -> int | None:
        """The free number that a rib's numbered neighbours leave it, which may lie outside 1 to 13."""
        above, below = self.neighbours(rib, numbers)
        if any(self._in_line(rib, other) for other in (above, below) if other):
            return None
        if above and below:
            free = range(numbers[above] + 1, numbers[below])
            if len(free) == 1:
                return free[0]
            over, under = self._gap(above, rib), self._gap(rib, below)
            place = numbers[above] + (len(free) + 1) * over / max(over + under, 1e-6)
            return round(place) if round(place) in free and abs(place - round(place)) < _CLEAR_PLACE else None
        if above:
            return numbers[above] + self.steps(above, rib)
        return numbers[below] - self.steps(rib, below) if below else None

    def neighbours(self, rib: Rib, among: Mapping[Rib, int]) -> tuple[Rib | None, Rib | None]:
        """The next rib above and the next below."""
        order = self.order[rib.side]
        place = order.index(rib)
        above = next((other for other in reversed(order[:place]) if other in among), None)
        return above, next((other for other in order[place + 1 :] if other in among), None)

    def steps(self, upper: Rib, lower: Rib) -> int:
        """How many levels apart two ribs lie, judged by the spaces between the ribs near them."""
        here = self._lines[upper][0]
        near = sorted(self._gaps, key=lambda pair: float(np.linalg.norm(self._lines[pair[0]][0] - here)))
        gaps = [self._gaps[pair] for pair in near[:_GAPS_COMPARED]]
        usual = _USUAL_GAP_MM if self._in_mm and len(gaps) < 3 else float(np.median(gaps))
        return max(int(self._gap(upper, lower) / max(usual, 1e-6) + 1 - _ROUND_UP_FROM), 1)

    def level_with(self, rib: Rib, others: Sequence[Rib]) -> Rib:
        """The one of the other ribs whose head is nearest in height."""
        return min(others, key=lambda other: abs(float((other.points[0] - rib.points[0]) @ self._down)))

    def _from_the_top(self, ribs: Sequence[Rib]) -> list[Rib]:
        ribs_above = Counter(
            second if self._offset(first, second) @ self._down >= 0 else first
            for first, second in combinations(ribs, 2)
        )
        return sorted(ribs, key=ribs_above.__getitem__)

    def _gap(self, first: Rib, second: Rib) -> float:
        return float(np.linalg.norm(self._offset(first, second)))

    def _offset(self, first: Rib, second: Rib) -> NDArray:
        """From one rib to the other, over the first stretch where they run side by side."""
        start, other = self._lines[first], self._lines[second]
        # Start on the rib that begins later, since the other one passes its start.
        if np.linalg.norm(other - start[0], axis=1).min() > np.linalg.norm(start - other[0], axis=1).min():
            return -self._offset(second, first)
        offsets = other - start[:_STRETCH, None]
        nearest = np.einsum("ijk,ijk->ij", offsets, offsets).argmin(axis=1)
        beside = np.flatnonzero((nearest < _SAMPLES - 1) | (np.arange(_STRETCH) == 0))
        chosen = offsets[beside, nearest[beside]]
        return curves.unit(chosen.mean(axis=0)) * np.median(np.linalg.norm(chosen, axis=1))

    def _in_line(self, first: Rib, second: Rib) -> bool:
        """Whether one carries on where the other ends, as two pieces of one rib do."""
        for inner, outer in ((first, second), (second, first)):
            start, end = self._lines[outer][:3], self._lines[inner][-3:]
            headings = curves.unit(np.array([end[-1] - end[0], start[-1] - start[0]]))
            if (headings @ curves.unit(start[1] - end[1]) > _IN_LINE_COSINE).all():
                return True
        return self._in_mm and self._gap(first, second) < _OVERLAP_MM


def _downwards(ribs: RibSet) -> NDArray:
    """Towards the feet. A radiograph may be stored turned, so there the numbers show the way."""
    if ribs.modality == "CT":
        return np.array([0.0, 0.0, -1.0])
    sides = ([rib for rib in ribs.on_side(side) if rib.number] for side in SIDES)
    drops = [side[-1].points[0] - side[0].points[0] for side in sides if len(side) > 1]
    return curves.unit(np.sum(drops, axis=0)) if drops else np.array([0.0, 1.0])
