"""Polylines in any number of dimensions, as arrays of shape (points, axes)."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def arc_lengths(points: NDArray) -> NDArray:
    """The distance along the line from its first point to each point."""
    return np.concatenate([[0.0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])


def length(points: NDArray) -> float:
    return float(arc_lengths(points)[-1])


def points_at(points: NDArray, distances: NDArray) -> NDArray:
    """The points that lie these distances along the line, held to its ends."""
    along = arc_lengths(points)
    return np.stack([np.interp(distances, along, axis) for axis in points.T], axis=-1)


def resample(points: NDArray, step: float = 1.0) -> NDArray:
    """Points ``step`` apart from the start; a remainder of less than one step is dropped."""
    return points_at(points, np.arange(0, max(length(points), step) + 1e-6, step))


def unit(vectors: NDArray) -> NDArray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def tangents(points: NDArray) -> NDArray:
    """Of one line, or of several stacked before the points' axis."""
    return unit(np.gradient(points, axis=-2))


def heading(points: NDArray, count: int) -> NDArray:
    """The direction in which the line ends, over its last ``count`` points."""
    return unit(points[-1] - points[max(len(points) - count, 0)])


def smooth(points: NDArray, sigma: float) -> NDArray:
    """Gaussian smoothing over ``sigma`` points that keeps the ends and does not shrink bends."""
    radius = max(int(3 * sigma), 1)
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)

    def blur(values: NDArray) -> NDArray:
        padded = np.pad(values, ((radius, radius), (0, 0)), mode="reflect", reflect_type="odd")
        return np.stack([np.convolve(axis, kernel / kernel.sum(), "valid") for axis in padded.T], axis=1)

    once = blur(points)
    return once + blur(points - once)
