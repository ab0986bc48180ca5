"""Learning a CRF's weights and missing energies (the paper's equations 2 to 4), for any landmarks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from riblabel.crf.astar import best_incorrect_selection, best_selection
from riblabel.crf.field import REFINE, Field, Hypotheses
from riblabel.crf.potentials import BINARY_KINDS, PairStatistics, unary_potential

ERROR_CAP = 100.0
"""The paper's R, in the unit of ``Sample.errors``."""
_EXPANSIONS = 300
_START_UNARY_MISSING = 5.0
_START_BINARY_MISSING = 3.0
_START_BINARY_WEIGHT = 0.25


@dataclass(frozen=True)
class MaxMargin:
    """The ``[crf]`` table of a recipe."""

    images: int = 300
    """How many augmented images are drawn for each of statistics, weights and validation."""
    steps: int = 100
    batch: int = 8
    learning_rate: float = 0.01
    margin: float = 1.0
    l1: Sequence[float] = (1e-4,)
    """The values of the paper's theta to try; the validation images choose among them."""


@dataclass(frozen=True)
class Sample:
    hypotheses: Hypotheses
    errors: NDArray
    """(landmark, hypothesis): the distance from the true position."""
    hits: NDArray
    """(landmark, hypothesis): whether it meets the localisation criterion."""

    @property
    def correct(self) -> NDArray:
        """(landmark, state). The refine label is correct where no hypothesis is."""
        return np.column_stack([~self.hits.any(axis=1), self.hits])

    @property
    def costs(self) -> NDArray:
        """(landmark, state): the terms of equation 4."""
        refine_is_true = ~self.hits.any(axis=1, keepdims=True)
        placed = np.where(refine_is_true, ERROR_CAP, np.minimum(self.errors, ERROR_CAP))
        return np.hstack([np.where(refine_is_true, 0.0, ERROR_CAP), placed])


def starting_field(statistics: PairStatistics, edges: Sequence[tuple[int, int]]) -> Field:
    """Weights on ``edges`` alone; training may give any other pair a weight."""
    landmarks = int(statistics.pairs.max()) + 1
    linked = np.array([tuple(pair) in edges for pair in statistics.pairs.tolist()])
    weights = np.outer(linked, np.full(len(BINARY_KINDS), _START_BINARY_WEIGHT))
    unary = np.ones(landmarks)
    return Field(statistics, unary, unary * _START_UNARY_MISSING, weights, np.full_like(weights, _START_BINARY_MISSING))


def learn_weights(start: Field, samples: Sequence[Sample], settings: MaxMargin, l1: float, seed: int = 0) -> Field:
    """Projected Adam on the hinge loss; pairs whose weights end at zero are pruned."""
    landmarks = len(start.unary_weights)
    weights = torch.tensor(np.concatenate([start.unary_weights, start.binary_weights.ravel()]), requires_grad=True)
    missing = torch.tensor(np.concatenate([start.unary_missing, start.binary_missing.ravel()]), requires_grad=True)

    def field() -> Field:
        (unary, binary), (unary_missing, binary_missing) = (
            np.split(values.detach().numpy().copy(), [landmarks]) for values in (weights, missing)
        )
        shape = start.binary_weights.shape
        return Field(start.statistics, unary, unary_missing, binary.reshape(shape), binary_missing.reshape(shape))

    def energy(sample: Sample, selection: NDArray) -> torch.Tensor:
        values = torch.from_numpy(_potential_values(start.statistics, sample.hypotheses, selection))
        return weights @ torch.where(values.isnan(), missing, values)

    optimiser = torch.optim.Adam([{"params": [weights]}, {"params": [missing]}])
    random = np.random.default_rng(seed)
    for step in range(settings.steps):
        # Missing energies are about ten times the weights.
        for group, factor in zip(optimiser.param_groups, (1, 10), strict=True):
            group["lr"] = factor * settings.learning_rate * (1 - step / settings.steps)
        current, loss = field(), l1 * weights.sum()
        for index in random.integers(len(samples), size=settings.batch):
            sample = samples[int(index)]
            rival = best_incorrect_selection(current.energy(sample.hypotheses), sample.correct, _EXPANSIONS)
            if rival is None:
                continue
            costs, nodes = sample.costs, np.arange(landmarks)
            right = np.where(sample.correct, costs, np.inf).argmin(axis=1)
            gain = max((costs[nodes, rival.selection] - costs[nodes, right]).sum(), 0) / (landmarks * ERROR_CAP)
            hinge = (settings.margin + energy(sample, right) - energy(sample, rival.selection)).relu()
            loss = loss + gain * hinge / settings.batch
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        weights.data.clamp_(min=0)
    return field().pruned()


def mean_error(field: Field, samples: Sequence[Sample]) -> float:
    """Equation 4 for the best selections, as a mean over landmarks and samples."""
    selections = (best_selection(field.energy(sample.hypotheses), _EXPANSIONS).selection for sample in samples)
    return float(
        np.mean([s.costs[np.arange(len(chosen)), chosen] for s, chosen in zip(samples, selections, strict=True)])
    )


def _potential_values(statistics: PairStatistics, hypotheses: Hypotheses, selection: NDArray) -> NDArray:
    """Every potential under a selection, the unary ones first; NaN where its missing energy counts."""
    heat = hypotheses.heat[np.arange(len(selection)), selection - 1]
    first, second = hypotheses.positions_of(selection)[statistics.pairs.T]
    unary = np.where(selection == REFINE, np.nan, unary_potential(heat))
    return np.concatenate([unary, statistics.potentials(second - first).ravel()])
