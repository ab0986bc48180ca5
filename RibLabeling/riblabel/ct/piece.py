"""A traced stretch of rib, with what the network says about it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from riblabel import curves
from riblabel.ct.classes import CERVICAL, IS_HEAD, IS_LEFT, NAME, OUTWARDS
from riblabel.ct.maps import Maps
from riblabel.ribs import Side

_HEAD_POINTS = 10


@dataclass(frozen=True, eq=False)
class Piece:
    points: NDArray
    """1 mm apart, from the spine outwards."""
    maps: Maps

    @classmethod
    def outwards(cls, points: NDArray, maps: Maps) -> Piece:
        """The piece along these points, in whichever order runs away from the spine."""
        piece = cls(points, maps)
        return piece if piece.agreement >= 0 else cls(points[::-1], maps)

    def part(self, start: int, end: int) -> Piece:
        return self if end - start == len(self.points) else Piece(self.points[start:end], self.maps)

    @property
    def length_mm(self) -> float:
        return len(self.points) - 1.0

    @cached_property
    def response(self) -> NDArray:
        return self.maps.rib.nearest(self.points)

    @cached_property
    def agreement(self) -> float:
        """Near 1 where the piece runs as the coarse levels expect a rib to run there."""
        return float(self._mean((self._coarse[:, OUTWARDS] * curves.tangents(self.points)).sum(axis=1)))

    @cached_property
    def side(self) -> Side:
        return "left" if self._mean(self._coarse[:, IS_LEFT]) > 0 else "right"

    @cached_property
    def head_probability(self) -> float:
        return float(1 / (1 + np.exp(-self._coarse[:_HEAD_POINTS, IS_HEAD].max().clip(-30, 30))))

    @cached_property
    def first(self) -> float:
        """The share of the response that is of the class "first rib"."""
        return float(self.maps.first.nearest(self.points).sum() / (self.response.sum() + 1e-6))

    @cached_property
    def twelfth(self) -> float:
        return float(self.maps.twelfth.nearest(self.points).sum() / (self.response.sum() + 1e-6))

    @cached_property
    def names(self) -> NDArray:
        """The coarse levels' probability of each rib name, given that this is a rib."""
        logits = self._coarse[:, NAME][:, 1:]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.r_[0, self._mean(odds / odds.sum(axis=1, keepdims=True))]

    @cached_property
    def likely_number(self) -> float:
        """The mean of those names as numbers, with a cervical rib as 0."""
        return float(self.names[:CERVICAL] @ np.arange(CERVICAL))

    @cached_property
    def _coarse(self) -> NDArray:
        grid = self.maps.coarse
        cells = np.rint(grid.lps_to_index(self.points)).astype(int).clip(0, np.array(grid.array.shape[:3]) - 1)
        return grid.array[tuple(cells.T)]

    def _mean(self, values: NDArray) -> NDArray:
        return np.average(values, axis=0, weights=self.response + 1e-3)
