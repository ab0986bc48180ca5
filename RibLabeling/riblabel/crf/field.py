"""The field's parameters, and its energy (the paper's equation 1) as tables over the hypotheses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from riblabel.crf.potentials import PairStatistics, unary_potential

REFINE = 0
"""The state of a landmark that none of its hypotheses suits. State ``s`` above 0 is hypothesis ``s - 1``."""


@dataclass(frozen=True)
class Hypotheses:
    positions: NDArray
    """(landmark, hypothesis, 2)"""
    heat: NDArray
    """(landmark, hypothesis), best first. Negative where a landmark has fewer hypotheses than the others."""

    def positions_of(self, selection: NDArray) -> NDArray:
        """One position a landmark; NaN for ``REFINE``."""
        chosen = self.positions[np.arange(len(selection)), selection - 1]
        return np.where((selection == REFINE)[:, None], np.nan, chosen)


@dataclass(frozen=True)
class Energy:
    unary: NDArray
    """(landmark, state); infinite where a state is ruled out."""
    pairs: NDArray
    binary: NDArray
    """(pair, state of the first, state of the second)"""

    def of(self, selection: NDArray) -> float:
        first, second = selection[self.pairs.T]
        unary = self.unary[np.arange(len(selection)), selection]
        return float(unary.sum() + self.binary[np.arange(len(self.pairs)), first, second].sum())


@dataclass(frozen=True)
class Field:
    statistics: PairStatistics
    unary_weights: NDArray
    unary_missing: NDArray
    binary_weights: NDArray
    """(pair, kind)"""
    binary_missing: NDArray

    def pruned(self) -> Field:
        """Without the pairs whose weights are all zero."""
        kept = self.binary_weights.sum(axis=1) > 0
        return replace(
            self,
            statistics=self.statistics.select(kept),
            binary_weights=self.binary_weights[kept],
            binary_missing=self.binary_missing[kept],
        )

    def energy(self, hypotheses: Hypotheses) -> Energy:
        field = self.pruned()
        landmarks, count = hypotheses.heat.shape
        unary = np.empty((landmarks, count + 1))
        unary[:, REFINE] = field.unary_weights * field.unary_missing
        unary[:, 1:] = field.unary_weights[:, None] * unary_potential(hypotheses.heat)
        unary[:, 1:][hypotheses.heat < 0] = np.inf
        first, second = hypotheses.positions[field.statistics.pairs.T]
        potentials = field.statistics.potentials(second[:, None] - first[:, :, None])
        binary = np.empty((len(first), count + 1, count + 1))
        binary[:] = (field.binary_weights * field.binary_missing).sum(axis=1)[:, None, None]
        binary[:, 1:, 1:] = np.einsum("pk,pkst->pst", field.binary_weights, potentials)
        return Energy(unary, field.statistics.pairs, binary)

    def to_arrays(self) -> dict[str, NDArray]:
        arrays = asdict(self)
        return arrays.pop("statistics") | arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> Field:
        statistics = PairStatistics(*(arrays[field.name] for field in fields(PairStatistics)))
        return cls(statistics, *(arrays[field.name] for field in fields(cls)[1:]))
