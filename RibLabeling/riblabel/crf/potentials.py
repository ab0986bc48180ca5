"""The potentials, as negative log densities less their minimum, so that none is below zero."""

from __future__ import annotations

from dataclasses import dataclass, fields
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

BINARY_KINDS = ("distance", "angle", "vector")

_HEAT_FLOOR = 1e-4
_LEAST_SPREAD = 0.03
"""Of a pair's mean distance: it keeps a potential that is fitted to few examples from being absolute."""


def unary_potential(heat: NDArray) -> NDArray:
    return -np.log(np.clip(heat, _HEAT_FLOOR, 1))


@dataclass(frozen=True)
class PairStatistics:
    """How the second landmark of each pair lies from the first. Every array starts with the pair's index."""

    pairs: NDArray
    """Two landmark indices, the lower first."""
    distance_mean: NDArray
    distance_sigma: NDArray
    angle_mean: NDArray
    angle_kappa: NDArray
    vector_mean: NDArray
    vector_precision: NDArray

    @classmethod
    def estimate(cls, shapes: NDArray) -> PairStatistics:
        """For all pairs, from (example, landmark, 2) positions; NaN stands for a landmark that is not known."""
        pairs = np.array(list(combinations(range(shapes.shape[1]), 2)))
        vectors = shapes[:, pairs[:, 1]] - shapes[:, pairs[:, 0]]
        if not np.isfinite(vectors).any(axis=0).all():
            raise ValueError("every pair of landmarks must be known in at least one example")
        distances = np.linalg.norm(vectors, axis=-1)
        distance_mean = np.nanmean(distances, axis=0)
        least_variance = (_LEAST_SPREAD * distance_mean) ** 2
        direction = np.nanmean(vectors / distances[..., None], axis=0)
        resultant = np.minimum(np.linalg.norm(direction, axis=-1), 1 - _LEAST_SPREAD**2 / 2)
        vector_mean = np.nanmean(vectors, axis=0)
        centred = vectors - vector_mean
        covariance = np.nanmean(centred[..., None] * centred[..., None, :], axis=0)
        return cls(
            pairs,
            distance_mean,
            np.sqrt(np.nanvar(distances, axis=0) + least_variance),
            np.arctan2(direction[:, 1], direction[:, 0]),
            # The usual closed-form approximation to the maximum-likelihood concentration.
            resultant * (2 - resultant**2) / (1 - resultant**2),
            vector_mean,
            np.linalg.inv(covariance + least_variance[:, None, None] * np.eye(2)),
        )

    def select(self, kept: NDArray) -> PairStatistics:
        return PairStatistics(*(getattr(self, field.name)[kept] for field in fields(self)))

    def potentials(self, vectors: NDArray) -> NDArray:
        """Gaussian distance, von Mises angle and Gaussian vector, (pair, 3, ...), of vectors (pair, ..., 2)."""
        x, y = (axis.reshape(len(vectors), int(np.prod(vectors.shape[1:-1]))).T for axis in np.moveaxis(vectors, -1, 0))
        length = np.sqrt(x * x + y * y)
        distance = 0.5 * ((length - self.distance_mean) / self.distance_sigma) ** 2
        cosine = (x * np.cos(self.angle_mean) + y * np.sin(self.angle_mean)) / np.maximum(length, 1e-9)
        x, y, precision = x - self.vector_mean[:, 0], y - self.vector_mean[:, 1], self.vector_precision
        vector = 0.5 * (precision[:, 0, 0] * x * x + precision[:, 1, 1] * y * y) + precision[:, 0, 1] * x * y
        stacked = np.stack([distance.T, (self.angle_kappa * (1 - cosine)).T, vector.T], axis=1)
        return stacked.reshape(len(vectors), len(BINARY_KINDS), *vectors.shape[1:-1])

    def scale_of(self, positions: NDArray, trust: NDArray) -> float:
        """How much larger than the mean shape these positions are: a median over pairs, weighted by trust."""
        first, second = self.pairs.T
        ratios = np.linalg.norm(positions[second] - positions[first], axis=-1) / self.distance_mean
        weights = (trust[first] * trust[second] + 1e-12) * self.distance_mean
        order = np.argsort(ratios)
        return float(ratios[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)])
